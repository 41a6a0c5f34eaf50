"""Home Assistant with its MQTT integration alone, for `home-assistant`. It writes its states to a file."""

import asyncio
import json
import logging
import sys
from pathlib import Path

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.setup import async_setup_component


async def main(folder, broker_port, http_port, states_file):
    logging.basicConfig(level=logging.WARNING, format="Home Assistant: %(levelname)s %(name)s %(message)s")
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    config = {"homeassistant": {}, "http": {"server_host": "127.0.0.1", "server_port": int(http_port)}}
    for component in config:
        assert await async_setup_component(hass, component, config)
    await hass.async_start()
    flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    made = await hass.config_entries.flow.async_configure(
        flow["flow_id"], {"broker": "127.0.0.1", "port": int(broker_port)}
    )
    assert made["type"] == "create_entry", made
    while True:
        states = {each.entity_id: each.as_dict() for each in hass.states.async_all()}
        (draft := Path(f"{states_file}.new")).write_text(json.dumps(states, default=str))
        draft.replace(states_file)
        await asyncio.sleep(0.1)


asyncio.run(main(*sys.argv[1:]))
