"""`.qdpx`: a REFI-QDA project, which is a ZIP file of `project.qde` and the folder `sources`."""
