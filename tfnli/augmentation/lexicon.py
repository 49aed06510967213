"""The classes of English words whose logic a parse does not show."""


def listed(text: str) -> tuple[str, ...]:
    """The entries between the commas."""
    return tuple(entry.strip() for entry in text.split(","))


# Swapping the arguments of these changes nothing.
SYMMETRIC = listed(
    "meet, marry, date, divorce, resemble, encounter, fight, battle, debate, befriend"
)
SYMMETRIC_PHRASES = listed(
    "talked with, shook hands with, argued with, collaborated with, danced with, chatted with, "
    "lived near, sat next to, stood beside, shared a room with, collided with, competed with, "
    "met with, got engaged to, merged with"
)
ONE_WAY_PHRASES = listed(
    "laughed at, waited for, worked for, lied to, voted for, depended on, pointed at, listened to, "
    "sat behind, ran after, learned from, complained about"
)
MUTUAL = listed("married to, related to, next to, similar to, different from, far from, engaged to")
ONE_WAY = listed("afraid of, loyal to, jealous of, rude to, proud of, ahead of, indebted to")
SYMMETRIC_STATES = listed(
    "be near, be next to, be similar to, be marry to, be married to, be related to, be close to, "
    "be different from, be far from, be adjacent to, be equal to, be identical to, be opposite"
)
# Whether these are symmetric depends on the case, so nothing is concluded from them.
UNSURE = listed(
    "be, become, remain, equal, match, border, adjoin, join, face, touch, kiss, hug, embrace, "
    "mean, represent, constitute, parallel, mirror, accompany, involve, intersect, cross, "
    "overlap, know, reflect, complement, rival, contradict, comprise, form, mark, oppose, engage, "
    "hit, play, greet"
)
NO_PASSIVE = listed("have, get, do, let, want, cost, lack, fit, suit, last, weigh")
# With a person as their only object, these make no whole sentence, or an idiom.
LIGHT = NO_PASSIVE + listed(
    "make, take, give, put, keep, tell, bring, send, show, set, go, come, say, think, allow, "
    "enable, consider, cause, turn, force, look, seem, feel, run, place, regard, deem, name, "
    "wish, owe, hand, offer, provide, lay, lie, sit, stand, walk, talk, work, live, learn, read, "
    "write, eat, drink, wear, use"
)
# Their subjects are people.
MENTAL = listed(
    "smile, ask, believe, think, want, know, talk, speak, tell, laugh, decide, agree, argue, "
    "listen, complain, love, like, hate, enjoy, hope, learn, write, prefer, pose, wear, chat, "
    "teach, pay"
)
GIVING = listed("give, send, hand, show, offer, sell, lend, bring, pass, mail, promise, throw, owe")
TAKING = listed("borrow, buy, steal, take, receive, inherit, rent, hide")
# Used without an object, these still have their subject as the doer.
OBJECT_OPTIONAL = listed(
    "eat, drink, cook, bake, sing, sew, knit, hunt, clean, sweep, draw, drive, ride, write, read, "
    "study, paint, type, sketch, climb, play, practice, wash, carve, dig, pack, steer, win"
)
PERSON_OPTIONAL = listed(
    "visit, phone, watch, leave, attack, follow, teach, help, call, answer, applaud, interrupt, "
    "approach, pay, hide, dress, stop, move, wake, pass, lecture, salute, cheat, signal, serve"
)
# These take a person or a clause, and the second says nothing about the first.
PERSON_OR_CLAUSE = listed(
    "hear, believe, know, doubt, understand, suspect, fear, notice, accept, trust, report, find, "
    "remember, forget, mention, recognize, discover"
)

FACTIVE = listed(
    "knew, realized, discovered, remembered, forgot, noticed, regretted, learned, revealed, "
    "proved, found out, recalled, understood, confirmed, pointed out, saw, resented the fact"
)
FACTIVE_DENIED = listed("did not know, did not realize, never noticed, never found out")
NON_FACTIVE = listed(
    "thought, believed, claimed, hoped, suspected, assumed, imagined, feared, suggested, "
    "insisted, guessed, dreamed, said, argued, alleged, doubted, pretended, supposed, speculated, "
    "bet, presumed, did not think, never said"
)
TRUE_THAT = listed(
    "it is true that, it is a fact that, it is a pity that, it turned out that, it is no secret "
    "that, it is surprising that, it is clear that, nobody noticed that"
)
OPEN_THAT = listed(
    "it is possible that, it is rumored that, it is unclear whether, it is doubtful that, there "
    "is a chance that, nobody knows whether, we wonder if, it is unlikely that, someone asked "
    "whether"
)
FALSE_THAT = listed("it is not true that, it is false that, it is not the case that")

CONDITIONAL = listed(
    "if, if, if, unless, unless, in case, provided that, as long as, assuming, supposing, only if"
)
# These leave their own clause open, and assert the main one.
UNCONDITIONAL = listed("whether or not, regardless of whether, no matter whether")
FACTUAL = listed(
    "because, since, although, though, even though, after, before, when, while, as soon as, once, "
    "whereas, as"
)
ASSERTING = listed(
    "certainly, clearly, definitely, obviously, undoubtedly, fortunately, unfortunately, sadly, "
    "surprisingly, indeed, luckily, naturally, actually, of course, in fact, without question, no "
    "doubt, to be sure, beyond any doubt, unquestionably"
)
HEDGING = listed(
    "maybe, perhaps, possibly, probably, supposedly, allegedly, hopefully, presumably, "
    "reportedly, conceivably, purportedly, in theory, with luck, most likely"
)
MODALS = listed("may have, might have, could have, should have, would have")

NEAR = listed("near, behind, beside, with, next to, opposite, in front of, across from, by, facing")
OPPOSITES = tuple(
    tuple(pair.split("/"))
    for pair in listed(
        "taller/shorter, older/younger, richer/poorer, faster/slower, stronger/weaker, "
        "louder/quieter, heavier/lighter, happier/sadder, bigger/smaller, better/worse"
    )
)
GRADABLE = listed("careful, patient, famous, generous, reliable, nervous, popular, skilful, polite")
# "A former nurse" is no nurse, and "the other nurse" is not "the nurse".
NOT_DESCRIPTIVE = listed(
    "former, fake, alleged, potential, possible, future, other, same, only, many, few, several, "
    "most, more, less, first, second, third, last, next, own, such, little, much, whole, entire, "
    "average, typical, certain, so, would, false, wrong, right, main, previous, following, "
    "latter, due, likely, apparent, supposed, very, real, mere, various, numerous, single, light, "
    "dark, bright"
)
# Below these, leaving a word out does not keep a sentence true.
NOT_UPWARD = listed(
    "no, not, n't, never, none, nothing, nobody, neither, nor, without, all, every, each, any, "
    "only, most, few, if, unless, whether, than, least, hardly, rarely, except, when, whenever"
)

# For data too small to yield its own.
PEOPLE = listed(
    "nurse, pilot, farmer, tenant, plumber, cashier, referee, sailor, tailor, widow, intern, "
    "chef, janitor, courier, violinist, shepherd, librarian, barber, cyclist, landlord, miner, "
    "florist"
)
TRANSITIVE = listed(
    "hire, blame, rescue, chase, photograph, interview, warn, praise, ignore, insult, tease, sue, "
    "phone, push, comfort, betray, question, invite"
)
INTRANSITIVE = listed("sneeze, smile, faint, yawn, retire, vanish, hesitate, stumble, complain")
ADJECTIVES = listed("young, tired, tall, angry, cheerful, nervous, elderly, clumsy")
THINGS = listed("the parcel, a ladder, the keys, a map, the tickets, a blanket, the photos, a lamp")
PLACES = listed("in the kitchen, at the harbor, on the roof, near the gate, in the lobby, at dawn")
WOMEN = listed("Amara, Bettina, Chloe, Dana, Esther, Farah, Greta, Hana, Ines, Julia, Keiko, Nora")
MEN = listed("Arjun, Bruno, Carlos, Dmitri, Emil, Felix, Gareth, Hugo, Ivan, Kofi, Liam, Omar")
NAMES = WOMEN + MEN
MONTHS = listed(
    "January, February, March, April, May, June, July, August, September, October, November, "
    "December"
)
DAYS = listed("Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday")
CITIES = listed("Lisbon, Osaka, Denver, Nairobi, Leeds, Quito, Perth, Bergen, Lyon, Pune, Halifax")
