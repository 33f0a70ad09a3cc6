"""What a run, or a set of runs, tells its reader."""
