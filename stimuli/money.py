"""Money and numbers, as a study's locale writes them."""

import math


def known_locale(name: str) -> str:
    from babel import Locale, UnknownLocaleError

    try:
        return str(Locale.parse(name.replace("-", "_")))
    except (UnknownLocaleError, ValueError):
        raise ValueError(f"{name!r} is not a locale. Write one such as en_GB, de_DE or ja_JP") from None


def money(amount: float, currency: str, locale: str) -> str:
    from babel.numbers import format_currency

    return format_currency(amount, currency, locale=locale)


def number(value: float, locale: str) -> str:
    from babel.numbers import format_decimal

    return format_decimal(value, locale=locale)


def decimals(currency: str) -> int:
    from babel.numbers import get_currency_precision

    return get_currency_precision(currency)


def round_rate(per_point: float, currency: str) -> int:
    """The fewest of 10, 100, 1000 and so on points that earn an amount which can be written exactly."""
    smallest_units = per_point * 10 ** decimals(currency)
    exact = (10**n for n in range(1, 6) if math.isclose(10**n * smallest_units, round(10**n * smallest_units)))
    return next(exact, 10**6)
