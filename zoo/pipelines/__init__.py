"""The pipelines of `follow`, `track`, `locate` and `simulate`, from their input to a result folder.

To add a result file, list its name in the module's `FILES`, and write to the path that the open `Output`
gives for that name.
"""
