"""Deciding whether a query asks for a list of moments, and for which."""

from sceneproof.domain.explanation import Query
from sceneproof.domain.proof import Listing
from sceneproof.reasoning.lexical import extract_stems, is_negative, split_words
from sceneproof.reasoning.reasoner import Reasoner, SearchMode, SearchQuery


def parse_listing(
    reasoner: Reasoner, query: Query, *, lists_questions: bool
) -> tuple[Listing, SearchQuery] | None:
    """Return the listing and the search that answer `query`, or None if it needs a proof search.

    An open question is considered only if `lists_questions` is true.
    """
    literal_query = SearchQuery(SearchMode.ANYWHERE, query.text)
    if query.listing is Listing.SUMMARY:
        return query.listing, literal_query
    if query.listing:
        search = reasoner.parse_search(query.text)
        return query.listing, search if search and _is_grounded(
            search, query.text
        ) else literal_query
    if query.is_claim or query.options or not lists_questions:
        return None
    parsed_listing = reasoner.parse_listing(query.text)
    return (
        parsed_listing if parsed_listing and _is_grounded(parsed_listing[1], query.text) else None
    )


def _is_grounded(search: SearchQuery, source: str) -> bool:
    """Allow the omission of "find every time", but no new word and no change of polarity."""
    return (
        bool(split_words(search.text))
        and extract_stems(search.text) <= extract_stems(source) | {"someone"}
        and is_negative(search.text) == is_negative(source)
    )
