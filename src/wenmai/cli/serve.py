"""`wenmai serve`."""

from typing import Annotated

import typer

from wenmai.cli import options
from wenmai.errors import needs_extra


def serve(
    models: Annotated[
        list[str] | None,
        typer.Argument(metavar="MODEL", help=f"{options.MODEL_HELP} Default: the bundled models."),
    ] = None,
    host: Annotated[
        str, typer.Option(help="Where to listen. All but loopback need an API key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8081,
    api_key: Annotated[
        str | None,
        typer.Option(envvar="WENMAI_API_KEY", metavar="KEY", help="The key that clients must send."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A DNS name of this server. Repeatable.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A web site that may use this server. Repeatable.")
    ] = None,
    threads: options.Threads = None,
    threshold: options.Threshold = None,
    protect: options.Protect = None,
    protect_file: options.ProtectFile = None,
    replace: options.Replace = None,
    replace_file: options.ReplaceFile = None,
) -> None:
    """Serve models over HTTP: a JSON API, the LanguageTool protocol and a web page."""
    with needs_extra("serve"):
        from wenmai.serving import server
    from wenmai.runtime.folder import bundled_models

    server.serve(
        [
            options.open_model(name, threads, threshold, protect, protect_file, replace, replace_file)
            for name in dict.fromkeys(models or bundled_models())
        ],
        host=host,
        port=port,
        api_key=api_key,
        allow_hosts=allow_host or (),
        allow_origins=allow_origin or (),
    )
