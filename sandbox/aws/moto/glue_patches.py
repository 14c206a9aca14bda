"""Glue refuses an update of a table that has changed since it was read. Iceberg's commits depend on that."""

from typing import Any

from moto.glue.exceptions import GlueClientError
from moto.glue.responses import GlueResponse
from wrapping import replace


def apply() -> None:
    original = GlueResponse.update_table

    def update_table(self: Any) -> Any:
        asked = self.parameters
        current = self.glue_backend.get_table(asked["DatabaseName"], asked["TableInput"]["Name"]).as_dict()["VersionId"]
        if asked.get("VersionId", current) != current:
            raise GlueClientError(
                "ConcurrentModificationException", "Update table failed due to concurrent modifications."
            )
        return original(self)

    replace(GlueResponse, "update_table", update_table)
