"""Words that say nothing of a question's subject, and the words of applicants beside those of the law."""

import re

_STOPWORDS = {
    "en": """
        a about actually after again all also am an and any anyone anything are aren as at be because been being both
        but by can cannot could d did didn do does doesn doing don each else even ever exactly explain for from get
        gets getting go going got had happen happens has have having he hello her here hers hi him his how i if in
        into is isn it its just know let like ll m many matter may me mean means meant might mine much must my myself
        need no nor not now of off ok okay on once one only or other our ours out own owning owns please question re
        really s same shall she should so some someone something still such t tell than thank thanks that the their
        theirs them then there these they thing things this those through to too up us ve very want was wasn we were
        what when where whether which while who whom whose why will with won wonder wondering would yes yet you your
        yours
    """,
    "es": """
        a ahora al algo alguien algun alguna algunas alguno algunos ante aqui asi aun como con cosa cual cuales
        cualquier cuando cuanta cuantas cuanto cuantos de debe debo del desde donde e el ella ellas ello ellos en
        entre era es esa esas ese eso esos esta estaba estamos estan estar estas este esto estos estoy explicar favor
        fue gracias ha haber hace hacer hago han hasta hay he hola hora importa la las le les lo los me mi mis mucho muy
        nada necesito ni no nos nosotros nuestra nuestro o obtener obtengo ocurre otra otras otro otros para parte pasa
        pedir pero pide piden podemos podria por porque pregunta puede pueden puedo que quien quienes quiero recibir
        referia refiero saber se sea ser sera si sido significa sin sobre somos son soy su sus tambien te tenemos tener
        tengo tiene tienen toda todas todavia todo todos tu tus u un una unas uno unos usted ustedes va voy y ya yo
    """,
    "zh": "什么 怎么 如何 可以 是否 请问 我们 我的 多少 我 的 吗 是 了 呢",
}

_SYNONYMS = {
    "en": """
        snap, food stamps, food assistance, food benefits, ebt, supplemental nutrition assistance program
        eligible, eligibility, qualify, entitled
        income, earnings, earn, wages, salary, paycheck, make too much, i make, we make
        assets, resources, savings, bank account, money in the bank
        shelter, rent, mortgage, housing
        utility, heat, heating, electricity, electric, light bill, air conditioning
        elderly, senior, old person, older adult, retired
        disabled, disability
        child, children, kid, son, daughter
        infant, baby, newborn
        dependent care, child care, childcare, daycare, day care, babysitter
        household, family
        spouse, husband, wife
        allotment, benefit
        how much will i get, how much can i get, how much do i get, how much would i get, how much will we get
        when will i get, when do i get, when can i get, when will we get
        limit, maximum, cap, cutoff, threshold
        deny, denial, rejected, turned down, turned me down, refused
        appeal, fair hearing
        expedited, emergency, urgent, right away, fast
        apply, application, sign up
        verification, verify, proof, documents, papers, paperwork
        recertification, recertify, renew
        vehicle, car, truck, automobile
        student, college, university
        noncitizen, non-citizen, alien, immigrant, green card, undocumented
        employment, job, work
        laid off, lost my job, out of work
        pregnant, pregnancy, expecting a baby
        medical, doctor, medicine, prescription
        refund, money back, reimbursement
        reservation, booking, ticket
        cost, expense
        telephone, phone
        home, house
    """,
    "es": """
        snap, cupones, cupones de alimentos, cupones de comida, estampillas, estampillas de comida, ebt
        elegible, elegibilidad, calificar, califico, reunir los requisitos, reune los requisitos
        ingresos, salario, sueldo, ganancias, ganar, gano
        recursos, bienes, ahorros, activos, cuenta bancaria, dinero en el banco
        vivienda, alquiler, renta, hipoteca, arriendo
        servicios publicos, luz, electricidad, calefaccion, aire acondicionado
        persona mayor, adulto mayor, anciano, tercera edad, jubilado
        discapacidad, discapacitado, incapacidad
        hijo, nino
        bebe, recien nacido
        cuidado de dependientes, cuidado infantil, guarderia
        hogar, familia
        conyuge, esposo, marido
        beneficio, asignacion
        cuanto voy a recibir, cuanto puedo recibir, cuanto recibire, cuanto me dan, cuanto me van a dar, cuanto me toca
        limite, maximo, tope
        denegar, denegacion, negaron, rechazar
        apelar, apelacion, audiencia imparcial
        acelerado, urgente, emergencia
        solicitar, solicitud, aplicar, inscribirse
        comprobante, documentos, papeles
        inmigrante, indocumentado, sin papeles, no tengo papeles, green card, residencia permanente
        renovar, renuevo, recertificar
        vehiculo, carro, auto, coche
        empleo, trabajo
        despidieron, perdi mi trabajo, perdi el trabajo, perdi mi empleo
        embarazada, embarazo, encinta
        medico, doctor, medicina, medicamentos
        reembolso, devolucion, devolver, devuelven
        reserva, reservacion, boleto, pasaje, billete
        costo, gasto
    """,
    "zh": """
        snap, 粮食券, 食品券, 糧食券
        medicaid, 白卡, 医疗补助
    """,
}

_IDIOMS = {
    "en": (
        (r"\bhow much (?:money )?(?:can|may|could) ([^.?|]{1,40}?)\b(?:make|earn)\b", r"\1 income limit"),
        (r"\b(?:i|we) (?:make|earn) \$?\d[\d,.]*(?: (?:a|per) \w+)?", "income limit"),
        (
            r"\bhow much (?:in )?(snap|food stamps) ([^.?|]{0,40}?\b(?:person|people|of \w+))\b",
            r"\1 maximum benefit \2",
        ),
        (r"\bsingle person\b", "one person"),
    ),
    "es": (
        (r"\bcuanto (?:dinero )?(?:se )?p(?:ued|od)\w+ ganar\b", "limite de ingresos"),
        (r"\bgan(?:o|amos) \$?\d[\d,.]*(?: (?:al|a la|por) \w+)?", "limite de ingresos"),
    ),
}
_AGE = {
    "en": r"\b(\d{1,3})[ -](?:years?|yrs?)[ -]old\b"
    r"|\b(?:i am|i\W?m|is|aged?|turn\w*) (\d{1,3})(?=[.,?]?(?: and|\Z)|[.,] )",
    "es": r"\b(?:de|tengo|tiene|cumpl\w+) (\d{1,3}) anos?\b",
}
_AGE_GROUPS = {"en": ("child", "adult", "senior"), "es": ("nino", "adulto", "persona mayor")}
_PEOPLE = {
    "en": (
        r"\b(?:(?:family|household) of (\w+)|(\w+) (?:people|persons?))\b",
        "household",
        "one two three four five six",
    ),
    "es": (
        r"\b(?:(?:familia|hogar) de (\w+)(?: personas)?|(\w+) personas?)\b",
        "hogar",
        "una dos tres cuatro cinco seis",
    ),
}


def rephrased(question: str, language: str) -> str:
    """A question in lower case and without accents, with what it says in figures or idiom put in the words of guidance.

    "my 7 year old" is a child, "4 people" a household of four, and "how much can I make" asks for an income limit.
    """
    if language not in _AGE:
        return question

    def age_group(match: re.Match[str]) -> str:
        age = int(match[match.lastindex or 0])
        group = _AGE_GROUPS[language][(age >= 19) + (age >= 65)]
        return f"{group} {age}" if age >= 19 else group  # a child's age would match a citation, or a household's size

    def size(match: re.Match[str]) -> str:
        count = match[match.lastindex or 0]
        count = dict(zip("123456", numbers.split(), strict=True)).get(count, count)
        return f"{household} {count}" if count.isdigit() or count in numbers.split() else match[0]

    people, household, numbers = _PEOPLE[language]
    for idiom, meaning in _IDIOMS[language]:
        question = re.sub(idiom, meaning, question)
    return re.sub(people, size, re.sub(_AGE[language], age_group, question))


UNSTEMMED = frozenset(("medicaid", "medicare"))
"""Names. The Spanish stemmer takes these two for forms of "medicar", and so for "médico"."""

STOPWORDS = {language: frozenset(words.split()) for language, words in _STOPWORDS.items()}
"""In lower case, without accents."""

SYNONYMS = {
    language: [line.strip().split(", ") for line in lines.strip().splitlines()] for language, lines in _SYNONYMS.items()
}
