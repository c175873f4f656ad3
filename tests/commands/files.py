from pathlib import Path


def write_csv(folder, frames):
    """As a user's own script would, with no cleaning on the way."""
    Path(folder).mkdir()
    for name, frame in frames.items():
        frame.to_csv(Path(folder, f"{name}.csv"), index=False)
