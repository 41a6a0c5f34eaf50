"""A sample of traffic, receivers' places, and what `retrain` knows of each model."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "radiofix_traffic",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("frame", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "radiofix_receivers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("place", sa.Text, nullable=False),
    )
    op.create_table(
        "radiofix_trainings",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("record", sa.Text, nullable=False),
    )
