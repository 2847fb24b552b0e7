"""Applies the theme to Qt's palette, style sheet and icons."""

from functools import cache
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QColor, QFontInfo, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QWidget

from sceneproof.assets import RESOURCES
from sceneproof.drawing.theme import DARK, LIGHT, Theme

ICON_DIRECTORY = RESOURCES / "icons"
ICON_NAME_PROPERTY = "iconName"
_ICON_SIZE_PX = 64


def get_theme() -> Theme:
    """Return the theme that matches the application's palette."""
    return DARK if QApplication.palette().window().color().lightness() < 128 else LIGHT


def apply_theme(window: QWidget, theme_name: str) -> None:
    """Style `window` with `theme_name`, which is `light`, `dark` or `system`."""
    system_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    colour_theme = (
        DARK if theme_name == "dark" or (theme_name == "system" and system_is_dark) else LIGHT
    )
    style_sheet = _build_style_sheet(colour_theme)
    if style_sheet == window.styleSheet():
        return
    QApplication.setPalette(_build_palette(colour_theme))
    window.setStyleSheet(style_sheet)  # An application style sheet restyles once per ancestor.
    for action in window.findChildren(QAction):
        render_icon(action)


def set_icon(action: QAction, name: str) -> None:
    """Give `action` the icon called `name`, in the current theme's colours."""
    action.setProperty(ICON_NAME_PROPERTY, name)
    render_icon(action)


def render_icon(action: QAction) -> None:
    """Render the icon of `action`, if it has one, in the current theme's colours."""
    if name := action.property(ICON_NAME_PROPERTY):
        action.setIcon(_load_icon(name, get_theme().text, get_theme().line))


@cache
def _load_icon(name: str, colour: str, disabled_colour: str) -> QIcon:
    svg_source = (ICON_DIRECTORY / f"{name}.svg").read_text(encoding="utf-8")
    icon = QIcon()
    for mode, stroke_colour, opacity in (
        (QIcon.Mode.Normal, colour, 0.85),
        (QIcon.Mode.Disabled, disabled_colour, 0.5),
    ):
        pixmap = QPixmap(_ICON_SIZE_PX, _ICON_SIZE_PX)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            painter.setOpacity(opacity)
            QSvgRenderer(svg_source.replace("currentColor", stroke_colour).encode()).render(painter)
        icon.addPixmap(pixmap, mode)
    return icon


def _build_palette(colour_theme: Theme) -> QPalette:
    palette = QPalette(QColor(colour_theme.surface), QColor(colour_theme.window))
    role = QPalette.ColorRole
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), colour_theme.text),
        ((role.Base, role.Button, role.ToolTipBase, role.HighlightedText), colour_theme.surface),
        ((role.Highlight, role.Accent, role.Link), colour_theme.accent),
        ((role.PlaceholderText,), colour_theme.muted),
    ):
        for colour_role in roles:
            palette.setColor(colour_role, QColor(colour))
    for colour_role in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, colour_role, QColor(colour_theme.line))
    return palette


def _build_style_sheet(colour_theme: Theme) -> str:
    text_colours = {
        name: getattr(colour_theme, name) for name in ("accent", "user", "cause", "effect")
    }
    text_colours |= {verdict.value: colour for verdict, colour in colour_theme.verdicts.items()}
    font_size = QFontInfo(QApplication.font()).pixelSize()
    style_sheet = Template((RESOURCES / "window.qss").read_text(encoding="utf-8")).substitute(
        text_colours,
        **{
            f"{name}_tint": colour_theme.blend_tint(colour, 0.11)
            for name, colour in text_colours.items()
        },
        window=colour_theme.window,
        surface=colour_theme.surface,
        text=colour_theme.text,
        muted=colour_theme.muted,
        border=colour_theme.border,
        line=colour_theme.line,
        hover=colour_theme.blend_tint(colour_theme.text, 0.07),
        selected=colour_theme.blend_tint(colour_theme.accent, 0.18),
        small=f"{font_size - 1}px",
        large=f"{font_size + 2}px",
        huge=f"{font_size * 2}px",
    )
    return style_sheet + "".join(
        f'QLabel[role="{name}"] {{ color: {colour}; font-weight: 600; }}'
        for name, colour in text_colours.items()
    )
