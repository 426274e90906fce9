"""The tools of a window: their strip of buttons, their options bar and the one in hand."""

from functools import partial

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtWidgets import QSizePolicy, QToolBar, QWidget

from cellseg_desktop.gui.actions import Action, ActionList
from cellseg_desktop.gui.document import Document
from cellseg_desktop.gui.tool import MoveTool, Tool
from cellseg_desktop.gui.view.gestures import Gestures
from cellseg_desktop.gui.view.slide_view import SlideView
from cellseg_desktop.gui.widgets import framed, label, row


class Toolbox(QObject):
    changed = Signal()

    def __init__(self, view: SlideView, document: Document, actions: ActionList) -> None:
        super().__init__(view)
        self._view, self._document, self._actions = view, document, actions
        self.move_tool = MoveTool()
        self.current: Tool = self.move_tool
        self._gestures = Gestures(view, self.current)
        self._options: dict[Tool, QWidget | None] = {}
        self.strip = QToolBar("Tools")
        self.strip.setObjectName("tools")
        self.strip.setOrientation(Qt.Orientation.Vertical)
        self.strip.setIconSize(QSize(20, 20))
        self._name, self._tip = label(role="heading"), label(role="muted")
        self._tip.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._bar_layout = row(self._name, spacing=14)
        self._bar_layout.addWidget(self._tip, 1)
        self._bar_layout.setContentsMargins(12, 0, 12, 0)
        self.bar = framed(self._bar_layout, "bar")
        self.bar.setFixedHeight(38)
        self.add(self.move_tool)
        self.put_down()
        document.opened.connect(self._start_afresh)

    def add(self, *tools: Tool) -> None:
        """Add a group to the strip and the Tools menu."""
        if self.strip.actions():
            self.strip.addSeparator()
        self.strip.addActions(self._actions.add("Tools", map(self._action_for, tools)))

    def pick(self, tool: Tool) -> None:
        """Any tool can be picked, also one that was never added."""
        self.current = tool
        self._gestures.hand_to(tool)
        self._name.setText(tool.name)
        self._tip.setText(tool.tip)
        self._tip.setToolTip(tool.tip)
        if tool not in self._options:
            self._options[tool] = tool.options()
            if options := self._options[tool]:
                self._bar_layout.insertWidget(1, options)
        for owner, options in self._options.items():
            if options:
                options.setVisible(owner is tool)
        self._view.setFocus()
        self._actions.refresh()
        self.changed.emit()

    def put_down(self) -> None:
        self.pick(self.move_tool)

    def _start_afresh(self) -> None:
        is_listed = any(action.isChecked() for action in self.strip.actions())
        self.pick(self.current if is_listed and self._can_use(self.current) else self.move_tool)

    def _can_use(self, tool: Tool) -> bool:
        return self._document.can_edit if tool.edits else self._document.is_open

    def _action_for(self, tool: Tool) -> Action:
        return Action(
            tool.name,
            partial(self.pick, tool),
            tool.shortcut,
            tool.icon,
            tool.tip,
            enabled_when=lambda: self.strip.isVisible() and self._can_use(tool),
            checked_when=lambda: self.current is tool,
        )
