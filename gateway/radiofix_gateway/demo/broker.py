"""A small MQTT broker on loopback, for the demo and for tests on a machine without Mosquitto.

    python -m radiofix_gateway.demo.broker PORT

It takes anyone on this machine and keeps nothing across a restart, so it is no broker for a real site.
"""

import asyncio
import logging

import click

from radiofix_edge.errors import needs_extra


async def serve(port: int) -> None:
    with needs_extra("demo", "The embedded broker"):
        from amqtt.broker import Broker

    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    await Broker(config).start()
    await asyncio.Event().wait()


@click.command()
@click.argument("port", type=click.IntRange(1, 65535))
def main(port: int) -> None:
    """Serve MQTT on 127.0.0.1:PORT until stopped."""
    logging.basicConfig(level=logging.ERROR)
    asyncio.run(serve(port))


if __name__ == "__main__":
    main()
