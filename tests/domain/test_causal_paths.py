from sceneproof.domain.causal import CausalGraph, Link
from sceneproof.domain.causal_paths import (
    filter_causal_links,
    find_downstream_links,
    find_most_probable_path,
    find_upstream_links,
)


def build_graph(*links, **probabilities):
    estimated_links = [
        Link(*name, probability, causal=probability >= 0.5)
        for name, probability in probabilities.items()
    ]
    return CausalGraph(links=(*estimated_links, *links))


def get_link_names(links):
    return [link.cause + link.effect for link in links]


def test_upstream_and_downstream_links_are_nearest_first_without_rejected_pairs():
    causal_graph = build_graph(ab=0.9, bc=0.6, xc=0.8, yc=0.2, cd=0.7)
    assert get_link_names(find_upstream_links(causal_graph, "c")) == ["xc", "bc", "ab"]
    assert get_link_names(find_downstream_links(causal_graph, "a")) == ["ab", "bc", "cd"]
    assert get_link_names(find_upstream_links(causal_graph, "c", threshold=0.7)) == ["xc"]


def test_threshold_does_not_override_user_link_decisions():
    causal_graph = build_graph(
        Link("a", "b", 0.1, True, by_user=True), Link("b", "c", 0.9, False, by_user=True)
    )
    assert (
        get_link_names(filter_causal_links(causal_graph, 0.0))
        == get_link_names(filter_causal_links(causal_graph, 1.0))
        == ["ab"]
    )


def test_cycle_is_traversed_once():
    causal_graph = build_graph(Link("b", "a", 0, True, by_user=True), ab=0.9)
    assert get_link_names(find_downstream_links(causal_graph, "a")) == ["ab", "ba"]
    assert find_most_probable_path(causal_graph, "a", "z") == ()


def test_path_between_two_events_maximizes_probability():
    assert get_link_names(
        find_most_probable_path(build_graph(ab=0.9, bc=0.9, ac=0.6), "a", "c")
    ) == ["ab", "bc"]
    assert get_link_names(
        find_most_probable_path(build_graph(ab=0.7, bc=0.7, ac=0.6), "a", "c")
    ) == ["ac"]
