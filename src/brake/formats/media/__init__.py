"""The routes that bill by the image, character or second, or by tokens of several kinds."""
