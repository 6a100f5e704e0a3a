"""The names of the months, in lower case and without accents."""

# English, French, German, Spanish, Portuguese, Italian, Dutch, Nordic, Polish, Latin, Russian.
_NAMES = (
    "january janvier januar janner enero janeiro gennaio januari styczen stycznia januarii "
    "январь января",
    "february fevrier februar febrero fevereiro febbraio februari luty lutego februarii "
    "февраль февраля",
    "march mars marz maerz mrz marzo marco maart mrt marts marzec marca martii март марта",
    "april avril abril aprile kwiecien kwietnia aprilis апрель апреля",
    "may mai mayo maio maggio mei maj maja maii маи мая",
    "june juin juni junio junho giugno czerwiec czerwca junii июнь июня",
    "july juillet juli julio julho luglio lipiec lipca julii июль июля",
    "august aout agosto augustus augusti sierpien sierpnia август августа",
    "september septembre septiembre setiembre setembro settembre wrzesien wrzesnia septembris "
    "сентябрь сентября",
    "october octobre oktober octubre outubro ottobre pazdziernik pazdziernika octobris "
    "октябрь октября",
    "november novembre noviembre novembro listopad listopada novembris ноябрь ноября",
    "december decembre dezember diciembre dezembro dicembre desember grudzien grudnia decembris "
    "декабрь декабря",
)


def _month_numbers() -> dict[str, int]:
    months: dict[str, set[int]] = {}
    for number, names in enumerate(_NAMES, start=1):
        for name in names.split():
            for spelling in (name, name[:3], name[:4], name[:5]):
                months.setdefault(spelling, set()).add(number)
    return {spelling: min(numbers) for spelling, numbers in months.items() if len(numbers) == 1}


MONTH_NUMBERS = _month_numbers()
"""Each name, and each abbreviation that fits only one month."""

ROMAN_MONTHS = {
    numeral: number
    for number, numeral in enumerate(
        ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii"], start=1
    )
}

ENGLISH_MONTH = "(?:{})".format("|".join(f"{names.split()[0]}|{names[:3]}" for names in _NAMES))
"""A pattern for file names, where other languages' abbreviations are too often words."""
