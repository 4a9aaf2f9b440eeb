"""Prints the built-in price table, in the format of docs/pricing.md, from the genai-prices package."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from importlib.metadata import distribution

from genai_prices import types
from genai_prices.data import providers

PROVIDERS = {
    "anthropic",
    "aws",
    "azure",
    "cerebras",
    "cohere",
    "deepseek",
    "fireworks",
    "google",
    "groq",
    "meta",
    "minimax",
    "mistral",
    "moonshotai",
    "openai",
    "perplexity",
    "together",
    "voyageai",
    "x-ai",
    "zai",
}
# The price file's keys, and the source's.
RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
    "audio_input": "input_audio_mtok",
    "audio_cache_read": "cache_audio_read_mtok",
    "audio_output": "output_audio_mtok",
    "web_search": "web_searches_kcount",
}
# Spans do not tell these tokens from text, and text rates would be far too low for them.
MEDIA_RATES = ("output_image_mtok", "output_video_mtok")
# The conditions of a variant that a span reports as its service tier.
TIER_CONDITIONS = ("service_tier", "processing", "speed")

Rate = Decimal | types.TieredPrices


def literals(clause: types.MatchLogic) -> Iterator[str]:
    match clause:
        case types.ClauseOr(parts) | types.ClauseAnd(parts):
            for part in parts:
                yield from literals(part)
        case (
            types.ClauseEquals(text)
            | types.ClauseStartsWith(text)
            | types.ClauseEndsWith(text)
            | types.ClauseContains(text)
        ):
            yield text


def names(provider: types.Provider, model: types.ModelInfo) -> list[str]:
    """The source also matches by prefix and substring, which takes in look-alikes. Keep whole names only."""
    spellings = [model.id.removeprefix("regional."), *literals(model.match)]
    whole = dict.fromkeys(name.lower().strip("-./:@") for name in spellings)
    fine_tune = model.id if model.id.startswith("ft:") else None  # its id is the base model, which no call names alone
    return [name for name in whole if provider.find_model(name) is model or name == fine_tune]


def rate_above(rate: Rate | None, tokens: int) -> Decimal:
    if not isinstance(rate, types.TieredPrices):
        return rate or Decimal(0)
    return [rate.base, *(tier.price for tier in rate.tiers if tier.start <= tokens)][-1]


def periods(model: types.ModelInfo) -> dict[str, types.ModelPrice]:
    """Prices by their first day. Of those that depend on the hour, the dearest is the standard one."""
    if isinstance(model.prices, types.ModelPrice):
        return {"": model.prices}
    by_day: dict[str, types.ModelPrice] = {}
    day = ""
    for conditional in model.prices:
        price = conditional.prices
        if isinstance(conditional.constraint, types.StartDateConstraint):
            day = conditional.constraint.start_date.isoformat()
        elif isinstance(conditional.constraint, types.TimeOfDateConstraint):
            price = max(by_day[day], price, key=lambda p: rate_above(p.input_mtok, 0))
        by_day[day] = price
    return by_day


def tier_periods(model: types.ModelInfo) -> Iterator[tuple[str, str, types.ModelPrice]]:
    """Each service tier's prices by their first day.

    A tier's earliest date is when the source began to list it, so it stands from the standard price of that day on.
    """
    standard = periods(model)
    days: dict[tuple[str, str], list[str]] = {}
    for variant in model.price_variants or ():
        (condition, tier), *others = variant.when.items()
        if condition in TIER_CONDITIONS and tier != "default" and not others:
            limit = variant.constraint
            day = limit.start_date.isoformat() if isinstance(limit, types.StartDateConstraint) else ""
            days.setdefault((condition, tier), []).append(day)
    for (condition, tier), starts in days.items():
        first = min(starts)
        for day in sorted({*starts, *(day for day in standard if day > first)}):
            at = datetime.fromisoformat(day or "2000-01-01").replace(tzinfo=UTC)
            since = max(start for start in standard if start <= day) if day == first else day
            yield tier, since, model.get_prices(at, {condition: tier})


def charges_for_text(price: types.ModelPrice) -> bool:
    return price.input_mtok is not None and all(getattr(price, key) is None for key in MEDIA_RATES)


def rate_fields(price: types.ModelPrice, hears_as_text: bool) -> str:
    rates: dict[str, Rate] = {"input": Decimal(0), "output": Decimal(0)}  # embedding models list no output rate
    rates |= {key: rate for key, field in RATES.items() if (rate := getattr(price, field)) is not None}
    if hears_as_text and "audio_input" not in rates:
        rates |= {"audio_input": rates["input"], "audio_cache_read": rates.get("cache_read", rates["input"])}

    def above(tokens: int) -> str:
        return ", ".join(f"{key}: {rate_above(rate, tokens).normalize():f}" for key, rate in rates.items())

    starts = {tier.start for rate in rates.values() if isinstance(rate, types.TieredPrices) for tier in rate.tiers}
    tiers = ", ".join(f"{{above: {start}, {above(start)}}}" for start in sorted(starts))
    return above(0) + (f", tiers: [{tiers}]" if tiers else "")


def entries(provider: types.Provider) -> Iterator[str]:
    for model in provider.models:
        spellings, prices = names(provider, model), periods(model)
        if not spellings or not all(map(charges_for_text, prices.values())):
            continue
        # Gemini charges audio as other input, unless it lists a rate for it.
        hears_as_text = provider.id == "google" and model.id.startswith("gemini")
        for tier, day, price in [*(("", day, price) for day, price in prices.items()), *tier_periods(model)]:
            when = (f"service_tier: {tier}, " if tier else "") + (f"from: {day}, " if day else "")
            rates = rate_fields(price, hears_as_text)
            yield f"- {{provider: {provider.id}, model: {json.dumps(spellings)}, {when}{rates}}}"


def main() -> None:
    source = distribution("genai-prices")
    licence = source.read_text("licenses/LICENSE")
    if licence is None:
        raise SystemExit("genai-prices has moved its licence, which the table must carry")
    print("# Code generated by `make prices`. DO NOT EDIT.")
    print(f"# List prices from genai-prices {source.version}, https://github.com/pydantic/genai-prices\n#")
    for line in licence.splitlines():
        print(f"# {line}".rstrip())
    by_id = {provider.id: provider for provider in providers}
    for name in sorted(PROVIDERS):
        print("", *entries(by_id[name]), sep="\n")


if __name__ == "__main__":
    main()
