"""What people call the columns of their tables. Each list is in lower case."""

SOURCE_FIELDS = [
    "source",
    "src",
    "original_text",
    "wrong",
    "原文",
    "原句",
    "错句",
    "错误",
    "错误句子",
    "错词",
]
TARGET_FIELDS = [
    "target",
    "tgt",
    "correct_text",
    "right",
    "correct",
    "改正",
    "正句",
    "正确",
    "正确句子",
    "正词",
]
TEXT_FIELDS = ["text", *SOURCE_FIELDS, "input", "sentence", "content"]

TEXT_NAMES = """
    text texts sentence content review comment body message input query question title headline document
    description text_a text_b text1 text2 sentence1 sentence2 sentence_a sentence_b premise hypothesis
    question1 question2 query1 query2 answer
    文本 内容 正文 句子 评论 评论内容 评价内容 文本内容 标题 问题 描述 问题描述 留言 原文 答案 回答
    句子1 句子2 文本1 文本2 问题1 问题2 內容 評論 標題 問題
""".split()  # noqa: SIM905
LABEL_NAMES = ["label", "labels", "标签", "標籤"]
CLASS_NAMES = """
    class classes category categories cat tag tags intent topic sentiment polarity target type y
    类别 分类 类型 类目 意图 情感 主题 類別 分類
""".split()  # noqa: SIM905
OTHER_NAMES = ["id", "index", "idx", "no", "date", "time", "score", "编号", "序号", "日期", "时间", "备注"]

COLUMN_NAMES = frozenset(
    [*TEXT_FIELDS, *TARGET_FIELDS, *TEXT_NAMES, *LABEL_NAMES, *CLASS_NAMES, *OTHER_NAMES]
)


def plain_name(name: str) -> str:
    return name.strip().lower()
