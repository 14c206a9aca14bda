"""moto with the gaps closed that Sparkyard's stacks fall into. Usage: server.py SETTINGS_JSON."""

import json
import logging
import os
import sys
import threading
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import eks_patches
import glue_patches
import quotas_and_versions  # noqa: F401
import s3_patches
from eks_routes import eks_routes, objects
from moto.ecr.responses import ECRResponse
from moto.eks.models import eks_backends
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from retries import answer_once
from s3_log import S3Log, signing_scope
from seed import ACCOUNT, seed_moto
from werkzeug.exceptions import HTTPException
from werkzeug.serving import run_simple
from werkzeug.wrappers import Request, Response
from wrapping import replace

settings = json.loads(sys.argv[1])
moto = DomainDispatcherApplication(create_backend_app)
one_at_a_time = threading.Lock()
s3_log = S3Log(Path(settings["s3Log"]))


def point_ecr_at(registry: str) -> None:
    original = ECRResponse.get_authorization_token

    def get_authorization_token(self: Any) -> Any:
        answer = original(self)
        for entry in answer.result["authorizationData"]:
            entry["proxyEndpoint"] = f"http://{registry}"
        return answer

    replace(ECRResponse, "get_authorization_token", get_authorization_token)


def eks_view() -> dict[str, Any]:
    """What EKS's own agents in a cluster would know, whatever its region and name."""
    regions = eks_backends[ACCOUNT].values()
    clusters = [cluster for region in regions for cluster in region.clusters.values()]
    return {
        "nodeLabels": [group.labels for cluster in clusters for group in cluster.nodegroups.values()],
        "identities": [made for (_, kind, _), made in list(objects.items()) if kind == "pod-identity-associations"],
    }


def choose(environ: dict[str, Any]) -> Any:
    request = Request(environ)
    if request.path == settings["credentialsPath"]:
        keys = {"AccessKeyId": settings["sparkKey"], "SecretAccessKey": "sandbox", "Token": "sandbox"}
        return Response(json.dumps({**keys, "Expiration": "2999-01-01T00:00:00Z"}), mimetype="application/json")
    if request.path == settings["eksViewPath"]:
        return Response(json.dumps(eks_view()), mimetype="application/json")
    key, service = signing_scope(request)
    if service == "s3" and Path(settings["s3Outage"]).exists():
        request.get_data()
        return Response("<Error><Code>SlowDown</Code></Error>", 503, mimetype="application/xml")
    if service == "s3" and key == settings["sparkKey"]:
        s3_log.record(request)
    if service == "glue" and key == settings["sparkKey"]:
        s3_log.record_glue(request)
    if service == "eks":
        try:
            eks_routes.url_map.bind_to_environ(environ).match()
            return eks_routes
        except HTTPException:
            pass
    return moto


def serve(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    """moto is not safe for threads: a create can fail after it took effect."""
    _, service = signing_scope(Request(environ))
    # These two may be retried freely, and can take long.
    with nullcontext() if service in ("s3", "sqs") else one_at_a_time:
        answer: Iterable[bytes] = choose(environ)(environ, start_response)
    return answer


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    answer: Iterable[bytes] = answer_once(Request(environ), serve)(environ, start_response)
    return answer


eks_patches.apply(settings["cluster"]["server"], settings["cluster"]["caData"])
s3_patches.apply()
glue_patches.apply()
seed_moto(json.loads(os.environ["SPARKYARD_SEED"]))
point_ecr_at(settings["registry"])
logging.getLogger("werkzeug").setLevel(logging.ERROR)
run_simple(settings["address"], settings["port"], application, threaded=True)
