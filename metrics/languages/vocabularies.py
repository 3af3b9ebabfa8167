"""What tells a language within a turn: its script, or its commonest words.

The lists are model-written. They leave out words that two of these languages share, and hold the
chat spellings, and Vietnamese without its marks, that fastText does not know.
"""

import re

# The letters of languages that have their own, and how many of them make a word.
SCRIPTS: dict[str, tuple[re.Pattern[str], float]] = {
    code: (re.compile(f"[{letters}]+"), size)
    for code, letters, size in (
        ("th", "\u0e01-\u0e4e", 4),
        ("lo", "\u0e81-\u0ecd", 4),
        ("km", "\u1780-\u17d3", 5),
        ("my", "\u1000-\u103f", 5),
        ("zh", "\u3400-\u9fff", 1.5),
        ("ja", "\u3041-\u30ff\u3400-\u9fff", 2),
        ("ko", "\uac00-\ud7a3", 3),
        ("hi", "\u0900-\u0963", 4),
        ("ta", "\u0b82-\u0bcd", 7),
        ("ar", "\u0621-\u064a", 4),
        ("ru", "\u0400-\u045f", 6),
    )
}
VIETNAMESE_LETTER = re.compile("[ăđĩũơư\u1ea0-\u1ef9]")

_MALAY = """ada adalah akan aku anda apa apakah atau bagaimana baik bantu batalkan belum benar bisa
    boleh buat bukan dalam dari dengan di dia ingin ini itu jadi jika juga kalau kami kamu karena
    kasih ke kembali kita lagi lanjutkan mau membatalkan mohon nama nomor oleh pada penerbangan
    perlu pesanan saja saya sebagai sekarang semua silakan sudah tapi telah terima tersebut tetapi
    tidak tolong untuk ya iya yang dan aja banget deh dong gak gan gimana gua gue kak makasih nggak
    nih sih udah yg sy tdk nak tak sila mahu"""
WORDS: dict[str, frozenset[str]] = {
    code: frozenset(words.split())
    for code, words in {
        "en": """a about after again agent ahead all already also am and any anything are as ask
            back be because been before book booking but by cancel card change check confirm could
            customer did does don't else exchange first flight for from get give go good goodbye got
            had has have hello help here how i i'd i'll i'm i've if in information instead into is
            it it's item items just know let like make more much name need new not now number of
            one only or order other our out payment phone please proceed refund reservation return
            right same should some sorry still sure tell thank thanks that that's the their them
            there these they this those to too up us use user very want was we were what when where
            which while who why will with without work would yes you you're your""",
        "id": _MALAY,
        "ms": _MALAY,
        "tl": """akin aking ako akong ang ano ay ba bakit dahil daw din dito gusto hindi ikaw inyo
            inyong ito iyan iyo iyon iyong ka kailangan kami kasi kayo ko kong kung lahat lang
            mag magandang maraming mayroon mga mo mong muna na nag naman namin natin ng nga ngayon
            ninyo niyo nyo oo opo pa paano pag paki pala para pero po pong puwede pwede rin sa
            salamat sana sanang si sige siya talaga tama wala yan yun yung""",
        "vi": """anh ban bay bạn cam chi cho chuyen các có cua của duoc dc don doi dum em gi giup
            giúp hang hàng hoan huy khong không ko kiem là la lam làm minh mình mot muon nay này nhe
            nhé nha oi roi sao thanh thi thì tien toan toi tôi và va vang vâng ve vé voi vui xin""",
    }.items()
}

# Languages that fastText confuses, or whose speakers understand each other.
NEIGHBOURS = (
    frozenset({"id", "ms", "jv", "su", "min"}),
    frozenset({"tl", "ceb", "war", "ilo", "bcl", "pam"}),
    frozenset({"zh", "yue", "wuu"}),
)


def _any_of(words: str, pieces: str) -> re.Pattern[str]:
    """Return a pattern for whole `words`, and for `pieces` of scripts that have no spaces."""
    return re.compile(rf"\b(?:{words})\b|{pieces}")


# Signs of a persona in these languages, for text in lower case.
WITH_SIGNS = ("en", "th", "vi", "id", "zh", "tl")
URGING = _any_of(
    "hurry|quick|quickly|asap|faster|rush|come on|too long|already (?:told|said|gave)|nhanh|gấp"
    "|vội|lâu quá|nói rồi|cepat|cepet|buruan|buru|kok lama|dari tadi|(?:paki)?bilis(?:an)?"
    "|ang tagal|kanina pa|ano ba|nagmamadali",
    "เร็ว|ด่วน|สักที|รีบ|บอกไปแล้ว|快点|赶紧|赶快|尽快|到底|赶时间|说过了",
)
CHAT_SPELLING = _any_of(
    "u|ur|pls|plz|thx|gonna|wanna|idk|btw|gue|gw|gak|ga|udah|gimana|yg|blm|tlg|makasih|dong|sih"
    "|nih|deh|pwd|kc|nmn|lng|aq|sge|lods",
    "คับ|ค้าบ|จ้า(?!ง)|ค่า(?![ก-๎])|มั้ย|ยังไง|ป่าว|อะ(?!ไร)|เนี่ย|咋|啥|木有|好滴|搞定|哈|呗|啦",
)
