"""Drives the server in TFE_ADDRESS with pytfe, and prints what it saw as JSON."""

import base64
import hashlib
import json

from pytfe import TFEClient, TFEConfig
from pytfe.models.common import Tag
from pytfe.models.state_version import StateVersionCreateOptions, StateVersionListOptions
from pytfe.models.workspace import (
    WorkspaceAddTagsOptions,
    WorkspaceCreateOptions,
    WorkspaceListOptions,
    WorkspaceLockOptions,
)


def upload(serial: int) -> StateVersionCreateOptions:
    outputs = {
        "vpc": {"value": f"vpc-{serial}", "type": "string"},
        "secret": {"value": "hunter2", "type": "string", "sensitive": True},
    }
    state = json.dumps({"version": 4, "serial": serial, "lineage": "main", "outputs": outputs}).encode()
    fields = {"serial": serial, "md5": hashlib.md5(state).hexdigest(), "state": base64.b64encode(state).decode()}
    return StateVersionCreateOptions.model_validate(fields)


def names(client: TFEClient, **options: object) -> list[str | None]:
    return [it.name for it in client.workspaces.list("acme", WorkspaceListOptions.model_validate(options))]


def main() -> None:
    client = TFEClient(TFEConfig())
    for name in ["vpc", "spare"]:
        client.workspaces.create("acme", WorkspaceCreateOptions.model_validate({"name": name}))
    workspace = client.workspaces.read("vpc", organization="acme").id
    client.workspaces.add_tags(workspace, WorkspaceAddTagsOptions(tags=[Tag(name="net")]))

    client.workspaces.lock(workspace, WorkspaceLockOptions(reason="seeding"))
    for serial in [1, 2, 3]:
        client.state_versions.create("vpc", upload(serial), organization="acme")
    client.workspaces.unlock(workspace)

    versions = StateVersionListOptions.model_validate({"organization": "acme", "workspace": "vpc", "page_size": 2})
    outputs = {it.name: it for it in client.state_version_outputs.read_current(workspace)}
    seen = {
        "tagged": names(client, tags="net"),
        "all": names(client, page_size=1),
        "serials": [it.serial for it in client.state_versions.list(versions)],
        "downloaded_serial": json.loads(client.state_versions.download_current(workspace))["serial"],
        "outputs": {name: it.value for name, it in outputs.items()},
        "secret": client.state_version_outputs.read(outputs["secret"].id).value,
    }
    client.workspaces.safe_delete("spare", organization="acme")
    print(json.dumps({**seen, "left": names(client)}))


if __name__ == "__main__":
    main()
