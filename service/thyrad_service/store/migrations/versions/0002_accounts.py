"""Accounts and their secrets, the versions of readers' changes, and the worklist's index."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.String(32), nullable=False),
        sa.Column("program", sa.Boolean(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("tried_at", sa.DateTime(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_accounts"),
        sa.UniqueConstraint("name", name="uq_accounts_name"),
    )
    op.create_table(
        "secrets",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("account_id", ROW_ID, nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], "fk_secrets_account_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest", name="pk_secrets"),
    )
    op.create_index("ix_secrets_account_id", "secrets", ["account_id"])
    op.create_table(
        "versions",
        sa.Column("study_id", ROW_ID, nullable=False),
        sa.Column("nodule_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], "fk_versions_study_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("study_id", "nodule_id", name="pk_versions"),
    )
    op.create_index("ix_studies_search", "studies", ["updated_at", "id", "state", "search_text"])
