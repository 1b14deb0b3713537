from brake.policy.settings.parse import BUILT_IN
from brake.providers.apis.registry import paid_apis
from brake.providers.registry import model_providers


def test_the_settings_know_every_built_in_provider():
    assert set(BUILT_IN) == set(model_providers({}) | paid_apis(()))
