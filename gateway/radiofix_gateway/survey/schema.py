"""The tables as the last migration leaves them. A new database is made from these."""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text, text

REVISION = 2

metadata = MetaData()

revisions = Table("radiofix_revision", metadata, Column("version_num", Text, primary_key=True))  # Alembic's

_ROW_ID = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only an INTEGER by itself
_DELIVERED = text("delivery IS NOT NULL")

frames = Table(
    "radiofix_frames",
    metadata,
    Column("id", _ROW_ID, primary_key=True),  # rises in the order of storing, and is never reused
    Column("identity", LargeBinary, nullable=False),
    Column("repeat", Integer, nullable=False),  # how many identical frames came before it in its file
    Column("device", Text),  # spelled by `rows.device_key`
    Column("time", Double),  # seconds since 1970
    Column("frame", Text, nullable=False),  # frame JSON
    Column("delivery", LargeBinary),  # the identity of an uplink before it got its arrival time
    Index("radiofix_frames_identity", "identity", "repeat", unique=True),
    Index(
        "radiofix_frames_delivery",
        "delivery",
        unique=True,
        sqlite_where=_DELIVERED,
        postgresql_where=_DELIVERED,
    ),
    sqlite_autoincrement=True,
)

marks = Table(
    "radiofix_marks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("device", Text, nullable=False),
    Column("truth", Text, nullable=False),  # JSON
    Column("starts", Double, nullable=False),  # seconds since 1970, by the database's clock
    Column("ends", Double, nullable=False),
    sqlite_autoincrement=True,
)

traffic = Table(
    "radiofix_traffic",
    metadata,
    Column("id", _ROW_ID, primary_key=True),
    Column("time", Double, nullable=False),  # cut to the hour
    Column("frame", Text, nullable=False),  # frame JSON, with nothing that tells the device
    sqlite_autoincrement=True,
)

receivers = Table(
    "radiofix_receivers",
    metadata,
    Column("name", Text, primary_key=True),  # spelled by `rows.device_key`
    Column("place", Text, nullable=False),  # JSON, as a truth
)

trainings = Table(
    "radiofix_trainings",
    metadata,
    Column("model", Text, primary_key=True),  # its id
    Column("record", Text, nullable=False),  # JSON
)
