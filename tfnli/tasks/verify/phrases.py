"""The phrases with which assistants greet, cite and decline, as regular expressions."""

import re


def _any_of(lines: str) -> str:
    """One alternative a line. An indented line continues the one above."""
    return "(?:" + re.sub(r"\n {4}", "", lines.strip()).replace("\n", "|") + ")"


def _compiled(lines: str) -> re.Pattern[str]:
    return re.compile(_any_of(lines), re.IGNORECASE)


_GIVEN = "(?:provided|given|retrieved|supplied|available|attached|above|shared|structured|relevant)"
_TEXTS = _any_of("""
(?:context|passage|document|documentation|doc|source|text|information|info|data|article)s?
(?:excerpt|snippet|chunk|material|search result|knowledge base|summary|transcript)s?
""")
_SOURCE = _any_of(rf"""
(?:(?:the|these|this|those|my|our|your|all|both|any of the) )?
    (?:(?:{_GIVEN}|first|second|third|last|other|json|news|source) ){{0,3}}{_TEXTS}\b
    (?: \d+(?:(?:,|, and| and| &) \d+){{0,9}})?
    (?: (?:{_GIVEN}|here|(?:that )?(?:you|I|we)(?:'ve| have| was| were)?
    (?: {_GIVEN}| gave| sent| found| can see| have access to)?)\b(?: (?:to me|me|above)\b)?)?
    (?: in (?:the )?(?:{_GIVEN} )?(?:{_TEXTS}|json(?: format)?)(?: {_GIVEN})?)?
""")
# These may also be what an answer is about: "The policy does not cover floods" is a claim.
_PAPER = _any_of(rf"""
{_SOURCE}
(?:the|this|your|our) (?:[\w']+ ){{0,2}}(?:policy|leaflet|manual|guide|page|faq|note|record|listing
    |handbook|agreement|contract|menu|table|file|term|description|instruction|notice|website)s?
    (?: {_GIVEN})?
""")
_SAYS = "(?:say|state|mention|note|explain|indicate|suggest|show|confirm|report|specif(?:y|ie))s?"
_SAID = "(?:mentioned|stated|specified|noted|described|explained|indicated|shown|outlined)"
_CITING = _any_of(rf"""
(?:according to|based (?:solely |only )?(?:up)?on|as per|per|going by|looking at|judging by
    |as {_SAID} (?:in|by)) (?:{_PAPER}|what (?:I|you)(?:'ve| have)?(?: \w+){{1,2}})
""")
_NOT = "(?: not|n't|not)"
_KNOWLEDGE = _any_of("""
information|info|details?|mention|data|answer|indication|instructions|guidance|reference
explanation|specifics|context|anything
""")

LEAD_IN = _compiled(rf"""
{_CITING}(?: ?[,:]|(?= (?:the|you|it|there|a|an)\b)|$)
(?:from|in|using|after reviewing|based on) (?:{_SOURCE}
    |what I(?:'ve| can| could| have)? \w+(?: (?:in|from) {_PAPER})?),
(?:according to|based on|as {_SAID} (?:in|by)|per|from|in)(?: and)?,
(?-i:{_SAYS}) that\b
{_PAPER} (?:also |clearly |only |does )?(?:{_SAYS}|tells? us)
    (?: that\b|[,:]|(?= (?:the|you|it|there|we|they)\b.{{0,80}} (?:is|are|can|must|will)\b))
{_SOURCE} (?:also |clearly |only )?(?:says?|states?|indicates?|confirms?) (?!no)
it (?:only |also |does )?(?:says?|states?|mentions?|appears|seems) that\b
(?:it (?:looks|seems) like|I (?:believe|think)(?: that)?)(?= )
(?:here(?:'s| is) what I \w+|here you go|in other words) ?[:,](?= ?\S|\ $)
(?:I(?:'m| am) |we(?:'re| are) )?(?:happy|glad|pleased|sorry) to
     (?:say|confirm|report|(?:tell|inform|let) you(?: know)?)(?: that\b|,)?
I(?:'m| am) (?:afraid(?: that)?|sorry that)
I (?:can (?:confirm|see|tell you)|found) that\b
as far as I (?:can tell|can see|know),
(?:please )?(?:note|be aware|keep in mind)(?: that\b|[:,])
it(?:'s| is) (?:important to note|worth noting) that\b
(?:the )?(?:short |final )?answer(?: to (?:your|the) question)?(?: is(?: that)?\b:?|:)
(?:however|also|additionally|furthermore|moreover|overall|therefore|thus|finally|so|well
    |unfortunately|sadly|in (?:short|summary|conclusion|addition)|to (?:summari[sz]e|sum up)
    |to answer your question|(?:good|great) news|that said|tl;dr|summary
    |as an AI(?: \w+){{0,2}}) ?[,:!—–]
(?:but|and|so(?! (?:much|many|far|long))|although|though|however|unfortunately|because
    |(?-i:yet|plus|whereas)
    |as(?= the {_TEXTS}| none| there))(?= )
""")
AFTERTHOUGHT = re.compile(
    rf",? \(?{_CITING}\)?(?=[.!,;]|$)|,? (?:according to|as {_SAID} in)(?=\.|$)", re.IGNORECASE
)
ANNOUNCEMENT = _compiled("""
(?:here(?:'s| is| are)|below (?:is|are)|(?:the )?following (?:is|are)|these are(?= the .*:$))
    (?: (?:some|an?|the|my|a few|several))?\\b *
""")
REFERENCE = _compiled(rf"""
\W*(?:sources?|references?|citations?|see also)\W*(?::(?:\s*\S+){{1,10}})?
\W*(?:https?://\S+|{_SOURCE})\W*
(?:this|that|it) is (?:also )?{_SAID} in {_SOURCE}\W*
""")

# A clause of nothing but these and stop words is chat, if it has one of the first group.
COURTEOUS = """hi hello hey greetings morning afternoon evening thanks thank welcome sure certainly
absolutely course okay ok alright sorry apologies apologize apologise hope happy glad pleasure
question questions help helps helpful assist assistance goodbye bye cheers regards wishes
understand got understood great excellent perfect hesitate worries problem delighted anytime"""
CONVERSATIONAL = """good nice wonderful lovely interesting day today best kind warm let know need
ask asking asked answer answers answered clarify clarifies clears thing things like want feel free
reach reaching contact details information useful try explain look check patience confusion
inconvenience concern provide additional fair brief dear enjoy attempt gladly choice choosing
checked looked looking found message writing touch getting unclear point waiting moment customer
contacting follow clear quick"""
GREETING = _compiled("hi|hello|hey|dear|thanks|thank you|good (?:morning|afternoon|evening)")
# These may go on to name the reader's subject: "Thanks for asking about returns".
COURTESY = _compiled(rf"""
{GREETING.pattern}(?-i:(?: [A-Z][\w.]*){{1,3}})\W*$
(?:many )?thank(?:s| you)(?: (?:so|very) much)? for\b
(?:I(?:'m| am) |we(?:'re| are) )?(?:so |very |really )?(?:sorry|I apologi[sz]e|apologies|glad)
     (?:to hear|for|about)\b
(?:I(?:'d|'m|'ll| would| am| will)(?: be)? )?(?:more than )?(?:happy|glad) to (?:help|assist)\b
(?:how )?(?:I can|can I|may I) (?:\w+ly )?(?:help|assist)\b
(?:I |we )?(?:do |really )?hope (?:this|that|these|you|it|the above|my)\b
I (?:\w+ly )?(?:understand|appreciate) (?:your|how|that (?:this|you))\b
(?:please |just |do )?let (?:me|us) know (?:if|whether|how|what)\b
let(?:'s| me) (?:take a )?(?:look|check|explain|walk|break|help|see|summari[sz]e|go through)\b
(?:please )?(?:feel free|do(?:n't| not) hesitate) to (?:ask|reach|contact|get in|let)\b
(?:enjoy your|have an? (?:great|good|nice|lovely|wonderful|fantastic|pleasant|safe))
     (?:rest of your )?\w+\W*$
(?:enjoy|see you(?: \w+)?|(?:just )?let me know|I wish I could(?: help| say)?(?: more)?)\W*$
I(?:'m| am) (?:an?|your) (?:\w+ )?assistant\W*$
I(?:'ve| have)? (?:checked|looked (?:through|at|in)|read|reviewed|searched) {_PAPER}\W*$
(?:good|best of) luck\b
(?:{GREETING.pattern} and )?welcome to(?: the)?(?-i:(?: [A-Z][\w']*){{1,4}})\W*$
that(?:'s| is) (?:it|all)(?: there is to it)?\W*$
(?:safe travels|take care|happy \w+ing|(?:please )?just ask)\W*$
(?:is there anything|(?:would|do) you (?:like|want|need|have))\b
(?:if|should) you (?:have|need|would like|require) (?:any )?(?:more |other |further |additional )?
    (?:questions|help|assistance|information|details|anything)\b
for (?:more|further|specific|exact) (?:details|information|help)\W*$
(?:please|you (?:may|might) (?:want|wish|need) to|I(?:'d| would)? (?:recommend|suggest)
    (?: that)?(?: you)?|it(?:'s| is| would be| may be) best to)
     (?:contact|check(?:ing)? (?:directly )?with|consult|ask|reach(?:ing)? out|provide more)
""")
REFUSAL = _compiled(rf"""
(?:{_PAPER}|it) (?:\w+ly |also )?do(?:es)?{_NOT} (?:\w+ly |seem to |appear to )?
    (?:say|state|mention|specify|indicate|tell
    |(?:provide|contain|include|give|have|offer|list)(?: \w+){{0,3}} {_KNOWLEDGE})\b
{_SOURCE} (?:\w+ly |also )?(?:do(?:es)?|did){_NOT} (?:\w+ly )?(?:address|discuss|cover|list|explain
    |describe|provide|give|answer|mention|say|specify|contain|include|talk)\b
(?:{_PAPER}|it(?= says| mentions)) (?:says?|mentions?|contains?|ha(?:s|ve)|gives?
    |provides?|makes?)
     (?:nothing|no (?:\w+ )?{_KNOWLEDGE})\b
(?:{_SOURCE}|it) only (?:talks? about|discuss(?:es)?|describes?|(?:gives?|provides?|contains?|has)
     {_KNOWLEDGE} (?:about|on))(?!.*(?:\d|\bthat\b))
{_SOURCE} only (?:covers?|mentions?)(?!.*(?:\d|\b(?:that|is|are)\b))
.{{1,40}}?(?:'s| is| falls| goes) (?:outside|beyond) (?:the scope of |what )?{_SOURCE}
not (?:(?:mentioned|specified|stated)(?=\W*$)|(?:\w+ )?in {_SOURCE}\W*$)
no .{{1,60}}? (?:is|are|was|were) (?:(?:mentioned|specified)(?=\W*$)|\w+ in {_SOURCE}\W*$)
I(?:'d rather not| would rather not| won't| can't| cannot| don't want to) (?:guess|speculate)\b
{_SOURCE} (?:is|are) (?:silent|unclear|insufficient|not (?:enough|sufficient|clear))\b
(?:none of|neither of|nothing in) {_SOURCE} \w+
I(?: \w+ly)?(?: (?:can|could|do|did|was){_NOT}(?: able to)?| can't|(?:'m| am| was)
    (?: unable|{_NOT} able) to)(?: \w+ly)? (?:find|see|locate|know|tell|say|answer|determine
    |confirm|verify|help|assist|(?:have|provide|give)(?: \w+){{0,3}} (?:{_KNOWLEDGE}|access))\b
we (?:could|do){_NOT} (?:find|have)(?: \w+){{0,2}} {_KNOWLEDGE}\b
I(?:'m| am) (?:not (?:sure|certain)|unsure)
I (?:have|found|see|could find) (?:nothing|no (?:\w+ )?(?:{_KNOWLEDGE}|way|idea))
(?:unable|it(?:'s| is) (?:not possible|impossible)) to
     (?:answer|determine|say|tell|provide an?)\b
(?:there(?:'s| is| are| was)(?: no|{_NOT} (?:any|enough)| insufficient)|no|not enough|insufficient)
     (?:\w+ )?(?:information|details?|mention)(?: (?:is |was )?(?:{_GIVEN}|found))?
    (?=\W*$| (?:about|on|of|regarding|in|to)\b)
there(?:'s| is) nothing (?:.{{0,80}} )?in {_SOURCE}
.{{1,120}}?(?:'s| is| are| was| were){_NOT} (?:\w+ly )?
    (?:(?:{_SAID}|{_GIVEN}|addressed|discussed|covered|included|listed|found|clear)(?: anywhere)?
     (?:in|by|from) {_SOURCE}|in {_SOURCE}\W*$|(?:mentioned|specified|stated)(?=\W*$| in {_PAPER}))
.{{1,120}}? can(?:not|'t) be (?:determined|answered|found|provided)
     (?:from|in|based|(?:with|using) {_SOURCE})
(?:that|this|the) (?:\w+ )?(?:information|answer)(?: is|'s){_NOT} (?:{_GIVEN}|included)\W*$
no idea\W*$
it(?:'s| is) (?:unclear|not (?:clear|stated|specified|mentioned)) (?:from|in) {_SOURCE}
""")
CONCESSION = _compiled(r"(?:while|even though)\s")
# After a refusal, this is no claim about the sources.
ELSEWHERE = _compiled(r"""
(?:for [^,]+, )?(?:please |you (?:could|can|may|might|should|would)(?: \w+ to)? |try
    |I(?:'d| would)? (?:recommend|suggest) )? ?(?:try|check|contact|ask|consult|visit|refer)
    (?:ing)?\b
""")
SIGN_OFF = _compiled(r"(?:\w+ )?(?:regards|wishes|sincerely|faithfully|best|cheers|thanks),")
ABOUT_THE_SOURCES = re.compile(rf"\b(?:I|{_TEXTS})\b", re.IGNORECASE)
WITHIN_THE_SOURCES = re.compile(rf" (?:in|from) {_PAPER}", re.IGNORECASE)
