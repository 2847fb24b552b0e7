"""The worker's side: its loop, and the jobs that it runs."""
