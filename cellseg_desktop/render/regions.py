"""The colours that regions are drawn in."""

from cellseg_desktop.review import Region, Role

MASK_OPACITY = {Role.MARROW: 0.15, Role.FAT: 0.35, Role.BONE: 0.35}
_EXCLUDED = "#e5484d"
ROLE_COLOURS = {
    Role.AREA: "#00b368",
    Role.FIELD: "#f59e0b",
    Role.COMPLETE: "#8b5cf6",
    Role.MARROW: "#00b368",
    Role.FAT: "#eab308",
    Role.BONE: "#2546e0",
    Role.NOTE: "#06b6d4",
}


def region_colour(region: Region) -> str:
    if not region.included:
        return _EXCLUDED
    return ROLE_COLOURS[Role.AREA if region.role == Role.FIELD and region.checked else region.role]
