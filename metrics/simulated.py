"""Which scores measure no real model: those in which a scripted one had any part."""

SCRIPTED = "scripted"  # the provider of the built-in models
DRIFTING = "scripted/drifting"  # the one scripted model whose gap to English is planted


def is_scripted(model: str | None) -> bool:
    return model is not None and model.startswith(f"{SCRIPTED}/")
