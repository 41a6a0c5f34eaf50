"""`radiofix run`: the wiring, the pipeline, the status, the state folder and the lifecycle."""
