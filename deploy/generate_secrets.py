"""Make the passwords of docker-compose.yml once, and write each in the form that its reader takes.

Usage: generate_secrets.py FOLDER POSTGRES_HOST:PORT REDIS_HOST:PORT
"""

import os
import secrets
import sys
from pathlib import Path


def write(path: Path, text: str) -> None:
    draft = path.with_suffix(".new")
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def password(path: Path) -> str:
    if not path.exists():
        write(path, secrets.token_hex(24))
    return path.read_text()


def main(folder: Path, postgres: str, redis: str) -> None:
    os.umask(0o077)
    for_postgres, for_redis = password(folder / "postgres-password"), password(folder / "redis-password")
    write(folder / "redis.conf", f"requirepass {for_redis}\n")
    write(
        folder / "thyrad.toml",
        f'database_url = "postgresql://thyrad:{for_postgres}@{postgres}/thyrad"\n'
        f'broker_url = "redis://:{for_redis}@{redis}/0"\n',
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
