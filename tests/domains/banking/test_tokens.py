"""Search in scripts without spaces. The documents and the queries are model-written."""
# ruff: noqa: E501

import unicodedata

from seatau_harness.domains.banking.retrieval.bm25 import BM25
from seatau_harness.domains.banking.retrieval.tokens import spaced_words, words_and_ngrams

# Each document, with a question that it answers.
THAI = {
    "หากบัตรเดบิตสูญหายหรือถูกขโมย ให้เจ้าหน้าที่อายัดบัตรทันทีและออกบัตรใบใหม่ภายในห้าวันทำการ": "ทำบัตรหายต้องอายัดอย่างไร",
    "ค่าธรรมเนียมการโอนเงินไปต่างประเทศคือสี่ร้อยบาทต่อรายการ และเงินจะถึงผู้รับภายในสามวัน": "โอนเงินให้ลูกที่ต่างประเทศเสียเท่าไร",
    "บัญชีออมทรัพย์ได้รับดอกเบี้ยร้อยละหนึ่งต่อปี ธนาคารจ่ายดอกเบี้ยปีละสองครั้ง": "ดอกเบี้ยเงินฝากจ่ายเมื่อไร",
    "ลูกค้าที่ชำระตรงเวลาครบหกเดือนขอเพิ่มวงเงินบัตรเครดิตได้ โดยแสดงหลักฐานรายได้": "อยากได้วงเงินเพิ่ม",
    "เมื่อกดรหัสผิดสามครั้ง บัตรจะถูกระงับ ลูกค้าตั้งรหัสใหม่ได้หลังยืนยันตัวตน": "ลืมรหัสบัตรเอทีเอ็ม",
    "การปิดบัญชีทำได้เมื่อไม่มียอดค้างชำระ ธนาคารจะคืนเงินคงเหลือให้ทั้งหมด": "ขั้นตอนขอปิดบัญชีธนาคาร",
    "สาขาเปิดทำการวันจันทร์ถึงวันศุกร์ ส่วนสาขาในห้างสรรพสินค้าเปิดทุกวัน": "วันอาทิตย์มีสาขาไหนเปิดบ้าง",
    "หากพบรายการที่ไม่ได้ทำเอง ลูกค้ายื่นคำร้องปฏิเสธรายการได้ภายในหกสิบวันนับจากวันสรุปยอด": "มีรายการที่ฉันไม่ได้ใช้ในใบแจ้งยอด",
    "ทุกยี่สิบห้าบาทที่ใช้จ่ายผ่านบัตรเครดิตได้หนึ่งคะแนน คะแนนสะสมแลกเป็นเงินคืนได้": "แลกคะแนนบัตรเครดิตยังไง",
    "สินเชื่อบ้านผ่อนได้นานสูงสุดสามสิบปี อัตราดอกเบี้ยคงที่ในสามปีแรก": "กู้ซื้อบ้านผ่อนได้กี่ปี",
    "ลูกค้าเปลี่ยนที่อยู่จัดส่งเอกสารและเบอร์โทรศัพท์ได้ทางแอปพลิเคชันของธนาคาร": "ย้ายบ้านแล้วจะแก้ที่อยู่",
    "เช็คที่นำฝากก่อนบ่ายสามโมงจะเรียกเก็บเงินได้ในวันทำการถัดไป": "ฝากเช็คกี่วันเงินเข้า",
}  # fmt: skip
CHINESE = {
    "借记卡丢失或被盗时，请立即冻结并补发新卡。": "我的卡丢了怎么冻结",
    "境外汇款每笔收取手续费，三天内到账。": "往国外汇款要多少钱",
    "储蓄账户每半年支付一次利息。": "存款利息什么时候发",
    "按时还款满六个月，可申请提高Gold Card的额度。": "想提额度",
    "密码连续输错三次后，须验证身份才能重置。": "忘记密码了",
}


def right_first(corpus, tokens):
    index = BM25(list(corpus), tokens)
    scores = (index.scores(query) for query in corpus.values())
    return sum(one.argmax() == position and one.max() > 0 for position, one in enumerate(scores))


def test_search_puts_the_right_document_first_in_thai_and_chinese():
    assert right_first(THAI, words_and_ngrams) >= 0.9 * len(THAI)
    assert right_first(CHINESE, words_and_ngrams) == len(CHINESE)
    assert right_first(THAI, spaced_words) == right_first(CHINESE, spaced_words) == 0


def test_a_latin_word_is_found_inside_a_run_and_in_any_unicode_form():
    assert {"gold", "card"} <= set(words_and_ngrams("提高Gold Card，额度"))
    assert words_and_ngrams(unicodedata.normalize("NFD", "Thẻ bị mất")) == ["thẻ", "bị", "mất"]
    assert words_and_ngrams("บัตร\u200bหาย") == words_and_ngrams("บัตรหาย")
