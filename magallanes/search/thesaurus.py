"""Everyday words that a question and its answer often use for the same thing."""

from functools import cache

from magallanes.search.terms import stem

_FAMILIES = {
    "en": """fund finance money invest investor sponsor loan subsidy | cost price pay paid spend spent
        | invent invention inventor patent devise design | die died death dead kill perish | born birth birthplace
        | begin began begun start commence | end finish conclude cease | build built construct erect
        | write wrote written author | lead led leader command commander captain chief | win won victory defeat
        | lose lost loss | buy bought purchase acquire | sell sold sale | marry marriage wife husband spouse
        | child children son daughter | live reside home | leave left depart departure | arrive arrival reach
        | discover discovery find found | cause reason because | effect consequence result impact
        | goal aim purpose objective | award prize medal | disease illness sickness | eat ate eaten food diet
        | teach taught teacher | fight fought battle | big large huge | town city | ship vessel boat
        | voyage expedition journey | risk danger hazard threat | benefit advantage | call name nickname""",
    "es": """financiar financiación fondos dinero inversión inversor préstamo | coste costo costar precio pagar
        | inventar invento inventor patente diseñar | morir murió murieron muerte fallecer matar
        | nacer nació nacimiento | empezar empieza comenzar comienzo iniciar | terminar acabar finalizar concluir
        | construir construyó construcción erigir | escribir escrito autor | dirigir líder mando capitán jefe
        | ganar vencer victoria derrotar | perder pierde pérdida | comprar adquirir | vender venta
        | matrimonio esposa marido | vivir residir | salir zarpar | llegar llegada arribar
        | descubrir descubrimiento hallar encontrar | causa razón motivo | efecto consecuencia resultado impacto
        | meta objetivo propósito | premio galardón medalla | enfermedad dolencia | comida alimento dieta
        | luchar batalla combate | ciudad localidad | barco nave nao buque | viaje expedición travesía
        | riesgo peligro amenaza | beneficio ventaja | llamar nombre denominar apodo""",
}
KINSHIP = 0.6  # what a related word is worth, where the word itself is worth 1


def related(term: str, language: str) -> frozenset[str]:
    """The stems of a stem's family, itself included."""
    return _families(language).get(term, frozenset([term]))


@cache
def _families(language: str) -> dict[str, frozenset[str]]:
    families = [
        frozenset(stem(word, language) for word in family.split()) for family in _FAMILIES.get(language, "").split("|")
    ]
    return {term: family for family in families for term in family}
