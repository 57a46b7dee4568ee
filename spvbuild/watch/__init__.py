"""Rebuilds on every save.

events ─► routes ─► feed      which of the paths that a build read have been saved, and are whole again
origins ─► sites ─► watcher   the jobs, where they are published, and the rounds that do it
rounds ─► stream              what engines are told
"""
