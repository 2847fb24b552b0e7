"""TV-TREES' composition score, which sums up the quality of a proof's steps."""

from statistics import fmean

from sceneproof.domain.proof import Step


def compute_composition_score(proof: Step) -> float | None:
    """Return (a + s + (d + r) / 2) / 3 over the steps' mean scores in `proof`.

    Returns None for a proof that has no decomposition.
    """
    qualities = [step.quality for _, step in proof.walk() if step.quality]
    columns = [
        [score for score in column if score is not None]
        for column in zip(
            *(
                (
                    quality.acceptability,
                    quality.sufficiency,
                    quality.distinctness,
                    quality.relevance,
                )
                for quality in qualities
            ),
            strict=True,
        )
    ]
    if not (columns and all(columns)):
        return None
    acceptability, sufficiency, distinctness, relevance = map(fmean, columns)
    return (acceptability + sufficiency + (distinctness + relevance) / 2) / 3
