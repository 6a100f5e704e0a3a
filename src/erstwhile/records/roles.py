"""The roles that a column can have, and the headers that show them."""

import re
from enum import StrEnum

import polars as pl
from anyascii import anyascii


class Role(StrEnum):
    RECORD_ID = "record_id"
    OBSERVED = "observed"
    SOURCE = "source"
    STATUS = "status"
    GIVEN = "given"
    MIDDLE = "middle"
    FAMILY = "family"
    NAME = "name"
    ALIAS = "alias"
    SUFFIX = "suffix"
    SEX = "sex"
    BIRTH_DATE = "birth_date"
    BIRTH_YEAR = "birth_year"
    AGE = "age"
    STREET = "street"
    UNIT = "unit"
    POSTCODE = "postcode"
    CITY = "city"
    COUNTY = "county"
    STATE = "state"
    COUNTRY = "country"
    BIRTH_PLACE = "birth_place"
    PLACE = "place"
    CHRISTENING_DATE = "christening_date"
    MARRIAGE_DATE = "marriage_date"
    DEATH_DATE = "death_date"
    BURIAL_DATE = "burial_date"
    LIFE_PLACE = "life_place"
    MARRIED_NAME = "married_name"
    FATHER = "father"
    MOTHER = "mother"
    SPOUSE = "spouse"
    CHILD = "child"
    FATHER_ID = "father_id"
    MOTHER_ID = "mother_id"
    SPOUSE_ID = "spouse_id"
    CHILD_ID = "child_id"
    HOUSEHOLD = "household"
    RELATION = "relation"
    SERIAL = "serial"
    KEY = "key"
    IDENTIFIER = "identifier"
    LIST = "list"
    EVIDENCE = "evidence"
    IGNORE = "ignore"


RELATIVES = frozenset({Role.FATHER, Role.MOTHER, Role.SPOUSE, Role.CHILD})
KINSHIP = RELATIVES | {Role.FATHER_ID, Role.MOTHER_ID, Role.SPOUSE_ID, Role.CHILD_ID}
"""Any of these makes the rows personas."""
JOINED = RELATIVES | {Role.STREET}
"""Roles whose value may come in parts, in several columns."""
REPEATABLE = JOINED | {Role.ALIAS, Role.BIRTH_PLACE, Role.PLACE, Role.LIFE_PLACE, Role.IDENTIFIER}
REPEATABLE |= {Role.LIST, Role.EVIDENCE, Role.IGNORE}
FRAMING = frozenset({Role.RECORD_ID, Role.OBSERVED, Role.SOURCE, Role.STATUS})
"""Roles that describe the record, and not its person."""
NAME_ROLES = frozenset({Role.GIVEN, Role.FAMILY, Role.NAME})

# Matched in order against the whole header, with its words run together.
_BIRTH = "(birth|born|nascimento|nacimiento|naissance|geburts?|geboorte)"
_AREA = "(place|city|town|parish|county|state|country|ort|plaats|lieu|lugar|municipio|uf)"
_RELATIVES = {
    Role.FATHER: "father",
    Role.MOTHER: "mother",
    Role.SPOUSE: "(spouse|husband|wife)",
    Role.CHILD: "child(ren)?",
}
_HEADERS = {
    Role.RECORD_ID: "(record|rec|row|unique|line|entry)(id|no|num|number|key)|id|uid|histid",
    Role.BIRTH_DATE: f"dob|bdate|birthday|born|{_BIRTH}(date|dt|datum)"
    f"|(date|dt|data|fecha)(of|de)?{_BIRTH}|datarozhdeniya|chushengriqi",
    Role.BIRTH_YEAR: f"yob|byear|{_BIRTH}(year|yr|jahr|jaar)|(year|yr|ano|annee)(of|de)?{_BIRTH}",
    Role.BIRTH_PLACE: f"bpld?|pob|{_BIRTH}{_AREA}|{_AREA}(of|de)?{_BIRTH}",
    Role.AGE: "age|ageyears|ageinyears|ageat.*|birthage|idade|edad|alter|leeftijd",
    Role.OBSERVED: "(observed|observation|snapshot|record|recorded|census|survey|extract|file"
    "|election|event|asof|visit|enumeration|report)(date|dt|year|on|at)|observed|snapshot|asof"
    "|date|year|dateobserved|cycle|timestamp|datum|jahr|annee|fecha|ano",
    Role.SOURCE: "source|(source|data)(name|file|dataset|set|source|system)|dataset|fonte|quelle",
    Role.STATUS: "(registration)?status",
    Role.GIVEN: "(first|given|fore|christian|frst)(names?|nm)|first|given|fname"
    "|name(first|frst|given)|prenoms?|vorname|voornaam|nombres|primeironome|fornavn|imya",
    Role.MIDDLE: "(middle|midl|mid|second)(names?|nm|initial|init)|middle|mname|mi|namemiddle"
    "|otchestvo",
    Role.FAMILY: "(last|family|sur)(name|nm)|last|family|lname|name(last|family)|nachname"
    "|familienname|achternaam|apellidos?|sobrenome|cognome|nomdefamille|etternavn|familiya",
    Role.NAME: "(full|whole|complete)?name|nome|nom|nombre|naam|navn|(nome|nombre|nom)completo?"
    "|fio|xingming",
    Role.ALIAS: "(nick|ballot|preferred|display|other|maiden|birth|former|previous)(sur)?names?"
    "|alias|aka|knownas|nee",
    Role.SUFFIX: "(name)?(suffix|sufx)",
    Role.SEX: "sex|gender|sexo|sexe|geschlecht|geslacht|genero|pol|xingbie",
    Role.UNIT: "(unit|apt|apartment|flat)(no|num|number)?|(street|address|addr)(line)?2",
    Role.STREET: "(street|address|addr|streetaddress)(line)?1?|(house|street)(no|num|number|name)"
    "|street(dir|type|sufx)|halfcode|endereco|direccion|adresse|strasse|adres|rue|dizhi",
    Role.POSTCODE: "zip(code)?5?|postal(code)?|postcode.*|cep|plz|codepostal|codigopostal",
    Role.CITY: "city|town|village|suburb|locality|municipality|cidade|ciudad|ville|stadt|ort",
    Role.COUNTY: "county",
    Role.STATE: "state|province|region|estado|uf",
    Role.COUNTRY: "country|pais|pays",
    Role.IDENTIFIER: "ssn|ncid|cpf|nino|socialsecurity(no|number)?|e?mail(address)?"
    "|(national|nhs|passport)(id|no|number)",
    Role.CHRISTENING_DATE: "(christening|baptism)(date|year)?|christened|bapti[sz]ed",
    Role.MARRIAGE_DATE: "(marriage|wedding)(dates?|year)|dateofmarriage",
    Role.DEATH_DATE: "death(date|dt|year)|(date|year)ofdeath|dod|died",
    Role.BURIAL_DATE: "burial(date|year)|buried",
    Role.LIFE_PLACE: "(christening|baptism|marriage|death|burial)places?|placeof(death|burial)",
    Role.MARRIED_NAME: "married(sur)?names?",
    **{
        role: f"{words}s?((first|given|middle|last|family|sur|maiden|full)?names?)?"
        for role, words in _RELATIVES.items()
    },
    **{Role(f"{role}_id"): f"{words}ids?" for role, words in _RELATIVES.items()},
    Role.HOUSEHOLD: "(household|hh|dwelling|event|certificate)(id|no|number)|household",
    Role.RELATION: "relate|relation(ship)?(tohead)?",
    Role.SERIAL: "serial",
    Role.PLACE: ".*(place|parish|residence|location)",
    Role.IGNORE: "(erstwhile)*score",
}  # fmt: skip
# Words around a header that do not change what it means, as in `res_city_desc`.
_PREFIXES = "res|residential|residence|home|current|voter|patient|member|customer|person|cand"
_POSTFIXES = "desc|description|cd|code|lbl|label|name|text"
_REMOVED = "r|removed|cancell?ed|purged"
STATUSES = rf"(?i)^\s*({_REMOVED}|[aids]|active|inactive|denied|temporary)\s*$"


def is_removed(status: pl.Series) -> pl.Series:
    """Marks the rows that a register keeps of people who have left it."""
    return status.str.contains(rf"(?i)^\s*({_REMOVED})\s*$").fill_null(False)


def header_words(column: str) -> list[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", anyascii(column))
    return re.findall("[a-z0-9]+", spaced.lower())


def role_from_header(column: str) -> Role | None:
    words = " ".join(header_words(column))
    trimmed = re.sub(f"^({_PREFIXES}) ", "", words)
    for header in (words, trimmed, re.sub(f" ({_POSTFIXES})$", "", trimmed)):
        for role, pattern in _HEADERS.items():
            if re.fullmatch(pattern, header.replace(" ", "")):
                return role
    return None
