"""One look, in light and dark: colours, the style sheet and icons."""

from string import Template

import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from cellseg_desktop.paths import RESOURCES

THEMES = ("System", "Light", "Dark")
_LIGHT_AND_DARK = {
    "window": ("#f3f4f7", "#191b21"),
    "panel": ("#ffffff", "#22252d"),
    "canvas": ("#dfe1e7", "#0f1014"),
    "line": ("#d9dce3", "#363a46"),
    "hover": ("#e8eaf0", "#2e323d"),
    "text": ("#1c2030", "#e7e9f0"),
    "muted": ("#5f667a", "#9ca3b5"),
    "faint": ("#aab0bf", "#5a6072"),
    "accent": ("#4f46e5", "#6d66f2"),
    "accent_hover": ("#4338ca", "#7f79f5"),
    "accent_soft": ("#e6e5fc", "#34335f"),
    "on_accent": ("#ffffff", "#ffffff"),
    "warning": ("#7a4b00", "#f5c877"),
    "warning_soft": ("#fff3d6", "#40341a"),
}
# Icons keep these very objects, so they follow a change of theme.
_colours = {name: QColor(light) for name, (light, _) in _LIGHT_AND_DARK.items()}
_ROLES = {
    "Window": "window",
    "WindowText": "text",
    "Base": "panel",
    "AlternateBase": "window",
    "Text": "text",
    "Button": "panel",
    "ButtonText": "text",
    "PlaceholderText": "muted",
    "Highlight": "accent",
    "Accent": "accent",
    "HighlightedText": "on_accent",
    "Link": "accent",
    "ToolTipBase": "panel",
    "ToolTipText": "text",
    "Mid": "line",
}


def colour(name: str) -> QColor:
    """A colour of the present theme, such as "accent" or "muted". Ask again at each paint."""
    return QColor.fromRgb(_colours[name].rgb())  # far quicker than the constructor, with its many overloads


def icon(name: str, ink: str = "text") -> QIcon:
    """A Material Design icon, such as "mdi6.brush", that follows the theme."""
    return qtawesome.icon(name, color=_colours[ink], color_disabled=_colours["faint"])


def application_icon() -> QIcon:
    return QIcon(str(RESOURCES / "icons/cellseg.svg"))


def apply_theme(theme: str) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    dark = system_is_dark if theme == "System" else theme == "Dark"
    names = {name: pair[dark] for name, pair in _LIGHT_AND_DARK.items()}
    sheet = Template((RESOURCES / "window.qss").read_text("utf-8")).substitute(
        names, icons=(RESOURCES / "icons").as_posix()
    )
    if sheet == application.styleSheet():
        return
    for name, value in names.items():
        _colours[name].setRgb(QColor(value).rgb())
    palette = QPalette(_colours["panel"], _colours["window"])
    for role, name in _ROLES.items():
        palette.setColor(QPalette.ColorRole[role], _colours[name])
    for role in ("WindowText", "Text", "ButtonText"):
        palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], _colours["faint"])
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(sheet)
