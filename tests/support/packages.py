"""Make a plugin visible to other processes, as installing its package would."""


def register(folder, **entry_points):
    """The folder, to put on PYTHONPATH."""
    info = folder / "outside_plugins-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: outside-plugins\nVersion: 1\n")
    lines = "".join(f"{name} = {target}\n" for name, target in entry_points.items())
    (info / "entry_points.txt").write_text(f"[thyrad.plugins]\n{lines}")
    return folder
