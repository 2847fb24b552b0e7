"""Events, links and rationales (iReason)."""
