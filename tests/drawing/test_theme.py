import pytest

from sceneproof.drawing.theme import DARK, LIGHT


def compute_luminance(colour):
    levels = [byte / 255 for byte in bytes.fromhex(colour[1:])]
    red, green, blue = (
        level / 12.92 if level < 0.04 else ((level + 0.055) / 1.055) ** 2.4 for level in levels
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("theme", [LIGHT, DARK], ids=["light", "dark"])
def test_text_contrast_meets_wcag_aa(theme):
    text_colours = (theme.text, theme.muted, theme.accent, theme.user, theme.cause, theme.effect)
    for text_colour in (*text_colours, *theme.verdicts.values()):
        for background in (theme.window, theme.surface, theme.blend_tint(text_colour)):
            min_luminance, max_luminance = sorted(
                (compute_luminance(text_colour), compute_luminance(background))
            )
            assert (max_luminance + 0.05) / (min_luminance + 0.05) >= 4.5, (text_colour, background)
