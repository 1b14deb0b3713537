"""The manual's table of providers is what their descriptors say."""

from tests.docs.provider_table import HEAD, PAGE, page


def test_the_table_of_providers_is_current():
    assert HEAD in page()
    assert PAGE.read_text() == page(), "run scripts/provider-table"
