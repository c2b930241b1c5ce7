"""Shows Hydra a checkout's `experiments` folder as the config group `experiment`.

A symbolic link in `conf` would do the same, but not every checkout can hold one.
"""

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult
from hydra.plugins.search_path_plugin import SearchPathPlugin

from eqdiscover import presets

GROUP = "experiment"


def register() -> None:
    for plugin in (_Source, _SearchPath):
        Plugins.instance().register(plugin)


class _Source(FileConfigSource):
    """A folder that holds the one group, whatever its own name."""

    @staticmethod
    def scheme() -> str:
        return GROUP

    def available(self) -> bool:
        return self.is_group(GROUP)

    def is_group(self, config_path: str) -> bool:
        return _in_group(config_path) and super().is_group(_inside(config_path))

    def is_config(self, config_path: str) -> bool:
        return _in_group(config_path) and super().is_config(_inside(config_path))

    def load_config(self, config_path: str) -> ConfigResult:
        return super().load_config(_inside(config_path))

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return FileConfigSource(self.provider, self.path).list(_inside(config_path), results_filter)


class _SearchPath(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        place = f"{GROUP}://{presets.folder(GROUP)}"
        search_path.append("eqdiscover", place, anchor=SearchPathQuery(provider="main"))


def _in_group(config_path: str) -> bool:
    return config_path.partition("/")[0] == GROUP


def _inside(config_path: str) -> str:
    return config_path.partition("/")[2]
