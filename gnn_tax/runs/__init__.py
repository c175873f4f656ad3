"""Run folders and the job that fills one."""
