"""A fake `StoryReasoner`. Its default events fail their check, so each turn is quoted."""

from tests.word_reasoner import Script


class WordStoryReasoner(Script):
    def extract_events(self, dialogue, max_count):
        turns = [f"{turn} (paraphrased)" for turn in dialogue.splitlines()]
        return self._get_result("events", dialogue, turns)

    def extract_reasons(self, dialogue):
        return self._get_result("reasons", dialogue, [])

    def score_link(self, cause, effect):
        return self._get_result("link_score", cause, 0.94)

    def explain_link(self, cause, effect):
        return self._get_result("general_fact", cause, "")

    def summarize_events(self, events, max_words):
        return self._get_result("summary", " ".join(events), list(events))

    def propose_activities(self, objects):
        return self._get_result("activities", " ".join(objects), [])
