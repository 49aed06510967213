"""What is left of a sentence without its greetings, lead-ins and refusals.

Only a clause that is wholly of one of these kinds is dropped, so none can hide a claim beside it.
"""

import re

from tfnli.tasks.verify.relevance import stem, terms, words

_GIVEN = r"(?:provided|given|retrieved|supplied|available|attached|above|shared|structured|relevant)"
_TEXTS = (
    r"(?:context|passage|document|documentation|doc|source|text|information|info|data|article"
    r"|excerpt|snippet|chunk|material|search result|knowledge base|summary|transcript)s?"
)
_SOURCE = (
    rf"(?:(?:the|these|this|those|my|our|your|all|both|any of the) )?"
    rf"(?:(?:{_GIVEN}|first|second|third|last|other|json|news|source) )*{_TEXTS}"
    rf"(?: \d+(?:(?:,|, and| and| &) \d+)*)?"
    rf"(?: (?:{_GIVEN}|here|(?:that )?(?:you|I|we)(?:'ve| have| was| were)?"
    rf"(?: {_GIVEN}| gave me| sent| found| can see| have access to)?)\b(?: to me)?)?"
    rf"(?: in the (?:{_GIVEN} )?(?:{_TEXTS}|json(?: format)?)(?: {_GIVEN})?)?"
)
_PAPER = rf"(?:{_SOURCE}|(?:the|this|your) (?:\w+ )?(?:policy|leaflet|manual|guide|page|faq|notes|record|listing|handbook|agreement|contract|menu|table|file)s?)"
_SAYS = r"(?:say|state|mention|note|explain|indicate|suggest|show|confirm|report|specif(?:y|ie))s?"
_SAID = r"(?:mentioned|stated|specified|noted|described|explained|indicated|shown|outlined)"
_CITING = (
    rf"(?:(?:according to|based (?:solely |only )?(?:up)?on|as per|per|going by|looking at"
    rf"|as {_SAID} (?:in|by)) (?:{_PAPER}|what I (?:found|can see|have|read)))"
)
_LEAD_IN = re.compile(
    rf"""(?ix) (?: (?-x:{_CITING})(?:\ ?[,:]|(?=\ (?:the|you|it|there|a|an)\b)|$)
    | (?-x:(?:from|in|using|after reviewing) (?:{_SOURCE}|what I (?:found|can see|can tell))),
    | (?-x:(?:{_SOURCE}|{_PAPER}(?= \w+ that)) (?:also |clearly |only )?(?:{_SAYS}|tells? us))
      (?:\ that\b|[,:]|(?=\ (?:the|you|it|there|we|they)\b.*\ (?:is|are|can|must|will)\b))
    | it\ (?:only\ |also\ )?(?:says|states|mentions|appears|seems)\ that\b
    | I(?:'m|\ am)\ (?:happy|glad|pleased|sorry)\ to\ (?:say|confirm|report|\w+\ you(?:\ know)?)
      (?:\ that\b|,)?
    | I(?:'m|\ am)\ (?:afraid|sorry\ that)(?:\ that)? | I\ (?:can\ (?:confirm|see|tell\ you)|found)\ that
    | (?:please\ )?(?:note|be\ aware|keep\ in\ mind)(?:\ that\b|[:,])
    | it(?:'s|\ is)\ (?:important\ to\ note|worth\ noting)\ that
    | (?:the\ )?(?:short\ |final\ )?answer(?:\ to\ (?:your|the)\ question)?(?:\ is(?:\ that)?\b:?|:)
    | (?:however|also|additionally|furthermore|moreover|overall|therefore|thus|finally|so|well
      |unfortunately|sadly|in\ (?:short|summary|conclusion|addition)|to\ (?:summari[sz]e|sum\ up)
      |to\ answer\ your\ question|(?:good|great)\ news|that\ said|tl;dr|summary
      |as\ an\ AI(?:\ \w+){{0,2}})\ ?[,:!—–]
    | (?:but|and|so|although|though|however|unfortunately)(?=\ )
    )\ *"""
)
_AFTERTHOUGHT = re.compile(rf"(?i),? \(?{_CITING}\)?(?=[.!,;]|$)")
_CLAUSE_END = re.compile(
    r"""(?ix) [;!]\s+ | :\s+ | \s*—\s* | \s+[-–]\s+ | ,\s+ | \s+(?=\()
    | \s+(?=(?:but|because|although|though|since|so|and\ (?:I|you|we|it|they|the|there|your|yes|no))\b)"""
)
_NEW_CLAUSE = re.compile(
    r"(?i)\(?(?:but|because|although|though|however|since|as|so|yet|which|while|only|please"
    r"|(?:and )?(?:I|you|we|it|they|he|she|there))\b"
    r"|(?!or\b|and (?:wh|how|if)|wh|how|if\b).*\b(?:is|are|was|were|can|will|must|has|have|costs?|allows?)\b"
)

# A clause of nothing but these and stop words is chat, if it has one of the first group.
_CHAT = """hi hello hey greetings morning afternoon evening thanks thank welcome sure certainly
absolutely course okay ok alright sorry apologies apologize apologise hope happy glad pleasure
question help helpful assist assistance goodbye bye cheers regards luck wishes understand got
understood great excellent perfect hesitate worries problem"""
_ALSO_CHAT = """good nice wonderful lovely interesting day today best kind warm let know need ask
asking answer answers answered clarify clarifies clears things like want feel free reach contact
details information useful try explain look check patience confusion inconvenience concern provide
additional fair brief dear enjoy attempt gladly"""
_ADDRESSED = re.compile(
    r"""(?ix) (?:hi|hello|hey|dear|thanks|thank\ you|good\ (?:morning|afternoon|evening))
      (?-i:(?:\ [A-Z][\w.]*){1,3})\W*$
    | (?:many\ )?thank(?:s|\ you)(?:\ (?:so|very)\ much)?\ for\b
    | (?:I(?:'m|\ am)\ |we(?:'re|\ are)\ )?(?:so\ |very\ |really\ )?
      (?:sorry|I\ apologi[sz]e|apologies|glad)\ (?:to\ hear|for|about)\b
    | (?:I(?:'d|'m|'ll|\ would|\ am|\ will)(?:\ be)?\ )?(?:more\ than\ )?(?:happy|glad)\ to\ (?:help|assist)\b
    | I\ can\ (?:\w+ly\ )?(?:help|assist)\b | (?:I\ |we\ )?(?:do\ )?hope\ (?:this|that|these|you|it|the\ above)\b
    | I\ (?:\w+ly\ )?(?:understand|appreciate)\ (?:your|how|that\ (?:this|you))\b
    | (?:please\ |just\ |do\ )?let\ (?:me|us)\ know\ (?:if|whether|how|what)\b
    | let(?:'s|\ me)\ (?:take\ a\ )?(?:look|check|explain|walk|break|help|see|summari[sz]e|go\ through)\b
    | (?:please\ )?(?:feel\ free|do(?:n't|\ not)\ hesitate)\ to\ (?:ask|reach|contact|get\ in|let)\b
    | (?:enjoy\ your|have\ an?\ (?:\w+)|good\ luck\ with(?:\ your)?)(?<!have\ a\ valid)
      (?:\ (?:day|stay|trip|evening|weekend|visit|flight|journey|one|meal|time|holiday|purchase))\W*$
    | (?:good|best\ of)\ luck\b
    | (?:(?:is|was)\ there\ anything|(?:would|do)\ you\ (?:like|want|need|have))\b
    | if\ you\ (?:have|need|would\ like|'d\ like)\ (?:any\ )?(?:more\ |other\ |further\ |additional\ )?
      (?:questions|help|assistance|information|details|anything)\b
    | for\ (?:more|further|specific|exact)\ (?:details|information|help)\W*$
    | (?:please|you\ (?:may|might)\ (?:want|wish|need)\ to|I(?:'d|\ would)?\ (?:recommend|suggest)(?:\ that)?(?:\ you)?
      |it(?:'s|\ is|\ would\ be)\ best\ to)\ (?:contact|check(?:ing)?\ with|consult|ask|reach(?:ing)?\ out|provide)
    """
)
_SPECIFIC = re.compile(r"\d|@|https?:|www\.")
_NOT = r"(?: not|n't|not)"
_KNOWLEDGE = (
    r"(?:information|info|details?|mention|data|answer|indication|instructions|guidance|reference"
    r"|explanation|specifics|context)"
)
_TOLD = rf"(?:{_SAID}|addressed|discussed)"
_REFUSAL = re.compile(
    rf"""(?i)(?:(?:{_PAPER}|it|they) (?:\w+ly |also )?do(?:es)?{_NOT} (?:\w+ly |seem to |appear to )?"""
    rf"(?:say|state|mention|specify|indicate|tell|(?:provide|contain|include|give|have|offer|list)"
    rf"(?: \w+){{0,3}} {_KNOWLEDGE})\b"
    rf"|{_SOURCE} (?:\w+ly |also )?(?:(?:do(?:es)?|did){_NOT} (?:\w+ly )?(?:address|discuss|cover|list"
    rf"|explain|describe|provide|give|answer|mention|say|specify|contain|include)"
    rf"|(?:says?|mentions?|contains?|ha(?:s|ve)|gives?|provides?|makes?) (?:nothing|no (?:\w+ )?{_KNOWLEDGE})"
    rf"|(?:is|are) (?:silent|unclear|insufficient|not (?:enough|sufficient|clear)))\b"
    rf"|(?:none of|neither of|nothing in) {_SOURCE} \w+"
    rf"|(?:I|we)(?: \w+ly)?(?: (?:can|could|do|did){_NOT}| can't|(?:'m| am| was|'re| are)"
    rf"(?: unable|{_NOT} able) to)(?: \w+ly)? (?:find|see|locate|know|tell|say|answer|determine|confirm|verify"
    rf"|help with|(?:have|provide|give)(?: \w+){{0,3}} (?:{_KNOWLEDGE}|access))\b"
    rf"|I(?:'m| am) (?:not (?:sure|certain)|unsure)|I (?:have|found|see) (?:nothing|no (?:\w+ )?{_KNOWLEDGE})"
    rf"|(?:unable|it(?:'s| is) (?:not possible|impossible)) to (?:answer|determine|say|tell|find|provide an?)"
    rf"|(?:there(?:'s| is| are| was)(?: no|{_NOT} (?:any|enough)| insufficient)|no|not enough|insufficient)"
    rf" (?:\w+ )?{_KNOWLEDGE}(?: (?:is |was )?(?:{_GIVEN}|found))?(?=\W*$| (?:about|on|of|regarding|in|to)\b)"
    rf"|.{{1,120}}? (?:is|are|was|were){_NOT} (?:\w+ly )?(?:(?:{_TOLD}|{_GIVEN}|covered|included|listed|found|clear)"
    rf"(?: anywhere)? (?:in|by|from) {_SOURCE}|(?:mentioned|specified|stated)(?=\W*$))"
    rf"|.{{1,120}}? can(?:not|'t) be (?:determined|answered|found|provided) (?:from|in|based)"
    rf"|it(?:'s| is) (?:unclear|not (?:clear|stated|specified|mentioned)) from {_SOURCE})"
)
_TOPIC = re.compile(
    r"(?i)\b(?:whether|if|mention(?: of)?|(?:information|anything|nothing) (?:about|on|regarding)) "
    r"(?!.*\b(?:how|when|where|what|which|who|why|specific|exact|other|any|more|further)\b)(.+)"
)
_ANNOUNCES = re.compile(
    r"(?i)(?:here(?:'s| is| are)|below (?:is|are)|(?:the )?following (?:is|are)|these are)"
    r"(?: (?:some|an?|the|my|a few|several))?\b *"
)
_REFERENCE = re.compile(
    rf"(?i)\W*(?:(?:sources?|references?|citations?|see also)\W*(?::.*)?|https?://\S+|{_SOURCE}"
    rf"|(?:this|that|it) is (?:also )?{_SAID} in {_SOURCE})\W*"
)


def asserted(sentence: str) -> tuple[str, str]:
    """What a sentence asserts, and what it says that the sources leave out. Either may be empty."""
    text, refused = _AFTERTHOUGHT.sub("", sentence.replace("’", "'")), ""
    kept = ""
    while text:
        while not kept and (lead_in := _LEAD_IN.match(text)):
            text = text[lead_in.end() :]
        clause, rest = _first_clause(text)
        bare = _without_lead_ins(clause)
        if _REFUSAL.match(bare) and not (kept and not re.search(r"(?i)\b(?:I|" + _TEXTS + r")\b", bare)):
            while rest and clause.rstrip().endswith(",") and not _NEW_CLAUSE.match(rest):
                more, rest = _first_clause(rest)  # the refusal's own list: "pets, parking or wifi"
                clause += more
            refused = refused or _without_lead_ins(clause)
        elif not _is_chat(bare, rest, first=not kept) or (kept and not _is_farewell(bare, rest)):
            kept += clause
        elif not kept and re.fullmatch(r"[A-Z]\w+\W*", _first_clause(rest)[0]) and re.match(
            r"(?i)hi|hello|hey|thank|good", bare
        ) and not re.match(r"(?i)(?:yes|no)\b", rest):
            rest = _first_clause(rest)[1]  # the name in "Hello, Maria."
        text = rest
    kept = kept.strip(" ,;—–-")
    if not any(map(str.isalnum, kept)) or _REFERENCE.fullmatch(kept):
        return "", refused
    return (kept if sentence.startswith(kept) else kept[0].upper() + kept[1:]), refused


def topic_of(refusal: str) -> frozenset[str]:
    """The terms of what a refusal says is missing, unless that is a detail of something."""
    found = _TOPIC.search(re.sub(rf"(?i) (?:in|from) {_SOURCE}", "", refusal))
    return terms(found[1]) if found else frozenset()


def announced(sentence: str) -> str | None:
    """The subject of a sentence like "Here are the side effects:", if it is one."""
    found = _ANNOUNCES.match(sentence)
    return sentence[found.end() :] if found else None


def _first_clause(text: str) -> tuple[str, str]:
    end = _CLAUSE_END.search(text, 1)
    return (text[: end.end()], text[end.end() :]) if end else (text, "")


def _without_lead_ins(clause: str) -> str:
    while lead_in := _LEAD_IN.match(clause):
        clause = clause[lead_in.end() :]
    return clause


def _is_chat(clause: str, rest: str, *, first: bool) -> bool:
    if _SPECIFIC.search(clause) or not words(clause):
        return False
    if _ADDRESSED.match(clause):
        # "If you need help, call the desk" gives advice, and its condition belongs to it.
        return not (re.match(r"(?i)if|for", clause) and asserted(rest)[0])
    said = words(clause)
    chat, also = set(_CHAT.split()), set(_ALSO_CHAT.split())
    if all(word in chat or word in also or not stem(word) or word[:-1] in chat for word in said):
        courteous = any(word in chat or word[:-1] in ("question", "help") for word in said)
        # "Help is free" and "It is great" say something; "That is a great question" does not.
        states = re.search(r"(?i)\b(?:is|are|was|not|t)\b", clause) and not re.search(
            r"(?i)\b(?:question|I|me|you|your|helpful)\b", clause
        )
        return (courteous and not states) or bool(re.fullmatch(r"(?i)just ask\W*", clause))
    return False


def _is_farewell(clause: str, rest: str) -> bool:
    """After a claim, only a last clause that speaks to the reader is chat: not an item of a list."""
    return not asserted(rest)[0] and bool(re.search(r"(?i)\b(?:I|me|hope|thanks?|ask)\b", clause))
