from brake.providers.apis.registry import paid_apis
from brake.providers.registry import model_providers
from brake.settings.parse import BUILT_IN


def test_the_settings_know_every_built_in_provider():
    assert set(BUILT_IN) == set(model_providers({}) | paid_apis(()))
