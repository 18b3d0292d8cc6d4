#!/usr/bin/env python3
"""Print SQL that fills the agency example with invented data.

The same options always give the same rows, which build() also returns.
"""

import argparse
import itertools
import json
import random
import sys
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any

Row = dict[str, Any]
Tables = dict[str, list[Row]]

JAPAN = timedelta(hours=9)
DISCORD_EPOCH = datetime(2015, 1, 1)
VIEW, SEND, HISTORY, CONNECT = 1 << 10, 1 << 11, 1 << 16, 1 << 20
ADMINISTRATOR = 1 << 3
NOW = object()  # stands for the moment when the SQL is loaded

GROUPS = {"星屑パレット": "hoshipare", "Lumière*": "lumiere", "ねこまち通信": "nekomachi"}
# Name, in Latin letters, job, group, and the mailbox of one who may sign in.
STAFF = [
    ("黒田 玲", "Rei Kuroda", "director", None, "rei"),
    ("佐藤 美緒", "Mio Sato", "manager", 1, "mio"),
    ("高橋 健", "Ken Takahashi", "manager", 2, "ken"),
    ("ミラー 紗良", "Sara Miller", "manager", 3, "sara"),
    ("中村 奈央", "Nao Nakamura", "manager", None, "nao"),  # not on Discord
    ("小林 徹", "Toru Kobayashi", "manager", 1, "left"),  # has left
    ("渡辺 陸", "Riku Watanabe", "staff", None, None),
    ("チェン エマ", "Emma Chen", "staff", None, None),
]
TALENTS = """桜井 ひな=Hina Sakurai,月島 あかり=Akari Tsukishima,白石 ゆい=Yui Shiraishi
天野 そら=Sora Amano,七瀬 りこ=Riko Nanase,神崎 まりあ=Maria Kanzaki,水無月 れな=Rena Minazuki
朝比奈 ことね=Kotone Asahina,一ノ瀬 ルカ=Ruka Ichinose,花園 めい=Mei Hanazono
猫田 みお=Mio Nekota,鈴木 こはる=Koharu Suzuki,森 つむぎ=Tsumugi Mori,橘 いろは=Iroha Tachibana
藤咲 エリー=Ellie Fujisaki""".replace("\n", ",").split(",")
VENUES = [("渋谷スターホール", "Tokyo", 600), ("新宿 BLUE BOX", "Tokyo", 250),
          ("秋葉原ドリームステージ", "Tokyo", 180), ("横浜ベイサイド座", "Yokohama", 400),
          ("梅田 Club Aurora", "Osaka", 350), ("栄ムーンライト", "Nagoya", 220)]
PRODUCTS = [("Tシャツ", "merchandise", 3500), ("マフラータオル", "merchandise", 2000),
            ("ペンライト", "merchandise", 3000), ("CD", "merchandise", 1200),
            ("チェキ", "personal", 1500), ("サイン入りチェキ", "personal", 2500)]
STUDIOS = [("Aスタジオ", 4000), ("Bスタジオ", 2500), ("配信ブース", 1500)]
SHOWS = ["定期公演", "対バンライブ", "リリースイベント", "One-man Live", "ファン感謝祭"]
PURPOSES = ["ダンスレッスン", "ボイトレ", "新曲リハーサル", "Recording", "生配信"]

WORDS = {
    "thing": "衣装 セトリ 振り付け 音源 フライヤー 物販 チェキ 新曲 歌詞 MV 立ち位置 グッズ".split(),
    "item": ["setlist", "costume", "flyer", "merch data", "main mix", "invoice",
             "MV cut"],
    "day": "今日 明日 あさって 今週末 来週 月曜 金曜".split(),
    "when": "today,tomorrow,on Friday,next week,tonight".split(","),
    "emoji": ["🌸", "✨", "🙏", "😂", "🎤", "🍣", "🐈", "💦", "🙇‍♀️", "", "", ""],
    "venue": [venue[0] for venue in VENUES],
    "hour": [str(hour) for hour in range(10, 21)],
}
OPENERS = """おはようございます！{day}もよろしくお願いします{emoji}
{day}の{venue}、{hour}時入りでお願いします。
{thing}の確認をお願いします{emoji}
{day}までに{thing}を仕上げたいです。間に合いそうですか？
お疲れさまでした！{venue}、すごく盛り上がりましたね{emoji}
すみません、電車が遅れていて{hour}時を少し過ぎそうです💦
{thing}の件、{day}のリハのあとに相談させてください。
在庫が残り{hour}個です。{thing}と一緒に追加発注しますか？
帰り道に猫がいました{emoji}
{day}の配信は{hour}時から！　告知は100%忘れずに{emoji}
{venue}の担当の方から連絡がありました。搬入は{hour}時から、リハーサルは各組20分で、\
{thing}は前日までに提出とのことです。楽屋が狭いので荷物は最小限にして、終演後の物販は\
ロビーで行います。不明点があれば{day}までに教えてください。
Could someone check the {item} {when}?
Doors at {venue} open at {hour}:00 {when}. Please be early {emoji}
I uploaded the new {item}. It still needs a second look.
The {item} is 100% done {emoji}
Overseas fans are asking about the {item}; can we post it in English {when}?
The ticket scanner is some old C++ program, and it crashed again at {venue}.
Please send the {item} to office@example.com {when}.""".split("\n")
ANSWERS = """了解です{emoji}
ありがとうございます！{emoji}
確認しました。{thing}は問題ないと思います。
{day}なら大丈夫です！
ごめんなさい、{hour}時以降でもいいですか？
それ、いいですね{emoji}
Got it, thanks {emoji}
I'll take care of it {when}.
Looks good to me. Let's keep the {item} as it is.""".split("\n")
# Said five times however many messages there are: something rare to find.
RARE = "倉庫から幻のデモテープが出てきました。The label says Zephyrine."


def snowflake(moment: datetime, serial: int) -> int:
    """Discord's id for something made at a UTC time."""
    milliseconds = (moment - DISCORD_EPOCH) // timedelta(milliseconds=1)
    return milliseconds << 22 | serial % (1 << 22)


def fixed_id(serial: int) -> int:
    return snowflake(datetime(2021, 4, 1) + timedelta(hours=serial), serial)


GUILD = fixed_id(0)
ROLES = {name: fixed_id(serial) for serial, name
         in enumerate(["Directors", "Managers", "Staff", *GROUPS], 1)}


def add(tables: Tables, table: str, **row: Any) -> Row:
    tables.setdefault(table, []).append(row)
    return row


def add_next(tables: Tables, table: str, **row: Any) -> Row:
    return add(tables, table, id=len(tables.get(table, [])) + 1, **row)


def add_members(tables: Tables, rng: random.Random, first: date) -> None:
    for name in GROUPS:
        add_next(tables, "talent_groups", name=name,
                 debut_on=first - timedelta(rng.randint(200, 900)))
    talents = [(entry.split("=")[0], entry.split("=")[1], "talent", n // 5 + 1,
                None) for n, entry in enumerate(TALENTS)]
    for n, (name, latin, job, group, box) in enumerate([*STAFF, *talents]):
        oldest = 26 if job == "talent" else 50
        born = first - timedelta(rng.randint(20 * 366, oldest * 366))
        joined = first - timedelta(rng.randint(900, 1200))
        percent = rng.choice([25, 30, 40]) if job == "talent" else 0
        add_next(
            tables, "members", name=name, name_en=latin, job=job,
            group_id=group, joined_on=joined, active=box != "left",
            back_rate=Decimal(percent) / 100,
            role=job if box else None,
            discord_id=None if box == "nao" else fixed_id(100 + n),
            email=f"{box or latin.lower().replace(' ', '.')}@example.com",
            phone=f"090-0{rng.randrange(1000):03}-{rng.randrange(10000):04}",
            legal_name=name if job != "talent" else " ".join(
                map(rng.choice, ["田中 伊藤 山本 加藤".split(), "愛 葵 結衣 美咲".split()])),
            birth_date=born,
            address=f"東京都架空区見本町{rng.randint(1, 9)}-{rng.randint(1, 30)}")


def talents_of(tables: Tables, group: int) -> list[Row]:
    return [member for member in tables["members"]
            if member["job"] == "talent" and member["group_id"] == group]


def add_sale(tables: Tables, day: date, product: Row, quantity: int, group: int,
             member: Row | None, event: int | None) -> None:
    amount = product["price"] * quantity
    add_next(tables, "sales", sold_on=day, product_id=product["id"],
             group_id=group, member_id=member["id"] if member else None,
             event_id=event, quantity=quantity, amount=amount,
             back_amount=int(amount * member["back_rate"]) if member else 0)


def add_event(tables: Tables, rng: random.Random, day: date, group: Row,
              past: bool) -> None:
    venue = rng.choice(tables["venues"])
    status = "held" if past else "scheduled"
    if rng.random() < 0.04:
        status = "cancelled"
    crowd = None
    if status == "held":
        crowd = int(venue["capacity"] * rng.uniform(0.45, 1))
    event = add_next(
        tables, "events", title=f"{group['name']} {rng.choice(SHOWS)}",
        group_id=group["id"], venue_id=venue["id"], held_on=day,
        starts_at=time(rng.choice([13, 17, 18, 19])), status=status,
        ticket_price=rng.choice([2500, 3000, 4000]), attendance=crowd)["id"]
    for member in talents_of(tables, group["id"]):
        fans = crowd and int(crowd * rng.uniform(0.08, 0.2))
        add(tables, "event_members", event_id=event, member_id=member["id"],
            fans=fans)
        for product in tables["products"]:
            if fans and product["kind"] == "personal":
                add_sale(tables, day, product, rng.randint(1, fans),
                         group["id"], member, event)
    for product in tables["products"]:
        if crowd and product["kind"] == "merchandise":
            add_sale(tables, day, product, rng.randint(1, crowd // 8),
                     group["id"], None, event)


def add_day(tables: Tables, rng: random.Random, day: date, past: bool) -> None:
    weekend = day.weekday() >= 5
    for group, studio in zip(tables["talent_groups"], tables["studios"]):
        talent = rng.choice(talents_of(tables, group["id"]))
        if rng.random() < (0.6 if weekend else 0.12):
            add_event(tables, rng, day, group, past)
        elif rng.random() < 0.5:
            start = datetime.combine(day, time(rng.randint(10, 18)))
            add_next(tables, "reservations", studio_id=studio["id"],
                     member_id=talent["id"], starts_at=start,
                     group_id=rng.choice([group["id"], group["id"], None]),
                     ends_at=start + timedelta(hours=rng.randint(1, 3)),
                     purpose=rng.choice(PURPOSES),
                     cancelled=rng.random() < 0.07)
        if past and rng.random() < 0.4:
            product = rng.choice(tables["products"])
            add_sale(tables, day, product, rng.randint(1, 6), group["id"],
                     talent if product["kind"] == "personal" else None, None)
    if past:
        add_hours(tables, rng, day)


def add_hours(tables: Tables, rng: random.Random, day: date) -> None:
    held = [event["id"] for event in tables["events"][-len(GROUPS):]
            if event["held_on"] == day and event["status"] == "held"]
    for member in tables["members"] if held or day.weekday() < 5 else ():
        if (member["active"] and member["job"] in ("manager", "staff")
                and rng.random() < 0.85):
            add(tables, "staff_hours", member_id=member["id"], worked_on=day,
                hours=Decimal(rng.randint(16, 40)) / 4,
                event_id=rng.choice(held) if held else None,
                hourly_wage=1300 + 70 * member["id"])


def add_business(tables: Tables, rng: random.Random, today: date,
                 days: int) -> None:
    add_members(tables, rng, today - timedelta(days))
    for name, city, capacity in VENUES:
        add_next(tables, "venues", name=name, city=city, capacity=capacity)
    for name, kind, price in PRODUCTS:
        add_next(tables, "products", name=name, kind=kind, price=price)
    for name, fee in STUDIOS:
        add_next(tables, "studios", name=name, hourly_fee=fee)
    tables["events"] = []  # before the tables that refer to it
    for offset in range(-days, 30):
        add_day(tables, rng, today + timedelta(offset), offset < 0)


def roles_of(member: Row) -> list[int]:
    names = {"director": ["Directors"], "manager": ["Managers", "Staff"],
             "staff": ["Staff"]}.get(member["job"], [])
    if member["group_id"]:
        names.append(list(GROUPS)[member["group_id"] - 1])
    return [ROLES[name] for name in names] if member["active"] else []


def add_people(tables: Tables) -> None:
    add(tables, "discord_guild", id=GUILD, name="Starlight Production",
        owner_id=tables["members"][0]["discord_id"], permissions_at=NOW,
        messages_at=NOW,
        max_age_minutes=2 * 24 * 60)  # nothing refreshes invented data
    add(tables, "discord_roles", id=GUILD, name="@everyone",
        permissions=VIEW | SEND | HISTORY | CONNECT)
    for name, role in ROLES.items():
        add(tables, "discord_roles", id=role, name=name,
            permissions=ADMINISTRATOR if name == "Directors" else 0)
    for member in tables["members"]:
        if member["discord_id"]:
            add(tables, "discord_users", id=member["discord_id"],
                name=member["name"],
                username=member["name_en"].lower().replace(" ", "_"), bot=False,
                in_guild=member["active"])
            for role in roles_of(member):
                add(tables, "discord_user_roles", user_id=member["discord_id"],
                    role_id=role)


def only(*targets: int) -> list[Row]:
    """The overwrites of a channel for these roles and users alone."""
    return [{"id": str(GUILD), "type": 0, "allow": "0", "deny": str(VIEW)},
            *({"id": str(target), "type": int(target not in ROLES.values()),
               "allow": str(VIEW), "deny": "0"} for target in targets)]


def add_channels(tables: Tables) -> list[tuple[int, list[int]]]:
    """Adds the channels; gives those with messages, and who talks in each."""
    people = [member for member in tables["members"]
              if member["discord_id"] and member["active"]]
    rei, mio, ken = (member["discord_id"] for member in people[:3])
    rooms: list[tuple[int, list[int]]] = []

    def channel(kind: str, parent: Row | None, name: str,
                topic: str | None = None, targets: tuple[int, ...] = ()) -> Row:
        thread = kind.endswith("thread")
        row = add(
            tables, "channels",
            id=fixed_id(200 + len(tables.get("channels", []))), kind=kind,
            parent_id=parent["id"] if parent else None, name=name, topic=topic,
            archived=kind == "thread" and "夏" in name,
            overwrites=json.dumps(
                only(*targets) if targets and not thread else []))
        if kind != "category":
            rooms.append((row["id"], [
                member["discord_id"] for member in people if not targets
                or {member["discord_id"], *roles_of(member)} & {*targets}]))
        for user in targets if kind == "private_thread" else ():
            add(tables, "discord_thread_members", thread_id=row["id"],
                user_id=user)
        return row

    shared = channel("category", None, "全体")
    general = channel("text", shared, "general",
                      "全員への連絡と雑談。Anything for everyone.")
    channel(
        "announcement", shared, "お知らせ",
        "ライブ、レッスン、撮影の予定と変更をお知らせします。読んだら必ずリアクションを"
        "付けてください。質問は各グループのチャンネルか担当マネージャーまでお願いします🙏")
    channel("voice", shared, "lounge")
    channel("thread", general, "夏フェスの思い出")
    office = channel("category", None, "運営", None, (ROLES["Staff"],))
    channel("text", office, "staff", "現場と物販の段取り", (ROLES["Staff"],))
    managers = channel("text", office, "managers", "Managers only",
                       (ROLES["Managers"], rei))
    channel("private_thread", managers, "契約更新の相談", None, (rei, mio))
    channel("text", office, "役員室", "経営と人事", (ROLES["Directors"],))
    channel("text", office, "new-unit-project", "未発表の新ユニット", (rei, ken))
    for name, slug in GROUPS.items():
        team = (ROLES[name],)
        category = channel("category", None, name, None, team)
        main = channel("text", category, slug, f"{name}の連絡用", team)
        channel("text", category, f"{slug}-雑談", "なんでもどうぞ✨", team)
        channel("thread", main, f"{name} 新曲の振り入れ", None, team)
    return rooms


def sentence(rng: random.Random, forms: list[str]) -> str:
    words = {key: rng.choice(choices) for key, choices in WORDS.items()}
    return rng.choice(forms).format_map(words).strip()


def moments(rng: random.Random, today: date, days: int,
            count: int) -> Iterator[datetime]:
    """Rising UTC times in Japan's waking hours.  One day in eleven is quiet."""
    busy = [today - timedelta(ago) for ago in range(days, 0, -1)
            if ago % 11 != 4]
    for n, day in enumerate(busy):
        morning = datetime.combine(day, time(8)) - JAPAN
        share = count * (n + 1) // len(busy) - count * n // len(busy)
        for second in sorted(rng.choices(range(16 * 3600), k=share)):
            yield morning + timedelta(seconds=second)


def chat(rng: random.Random, rooms: list[tuple[int, list[int]]], today: date,
         days: int, count: int) -> Iterator[Row]:
    openers = [sentence(rng, OPENERS) for _ in range(min(count, 20000))]
    answers = [sentence(rng, ANSWERS) for _ in range(min(count, 2000))]
    rare = {count * n // 6 for n in range(1, 6)}
    last: dict[int, Row] = {}
    channel, speakers = rooms[0]
    for n, moment in enumerate(moments(rng, today, days, count)):
        if n in rare:
            channel, speakers = rooms[0]
        elif rng.random() < 0.4:
            channel, speakers = rng.choice(rooms)
        # Some people talk far more than others.
        author = speakers[int(len(speakers) * rng.random()**1.5)]
        # Now and then the answer is to something in another channel.
        parent = last.get(
            rng.choice(rooms)[0] if rng.random() < 0.03 else channel)
        if parent and (parent["author_id"] == author or rng.random() < 0.55):
            parent = None
        body = RARE if n in rare else rng.choice(answers if parent else openers)
        luck = rng.random()
        if 0.5 < luck < 0.54:
            body = f"<@{rng.choice(speakers)}> {body}"
        last[channel] = {
            "id": snowflake(moment, n), "channel_id": channel,
            "author_id": author, "sent_at": moment,
            "edited_at": moment + timedelta(minutes=2) if luck < 0.03 else None,
            "reply_to": parent["id"] if parent else None,
            "body": body,
            "attached": f"file: IMG_{n % 10000:04}.jpg" if luck > 0.97 else None
        }
        yield last[channel]


def generate(seed: int, today: date, messages: int,
             days: int) -> tuple[Tables, Iterator[Row]]:
    """The small tables, and the messages one by one."""
    tables: Tables = {}
    add_business(tables, random.Random(seed), today, days)
    add_people(tables)
    rooms = add_channels(tables)
    return tables, chat(random.Random(seed), rooms, today, days, messages)


def build(seed: int, today: date, messages: int = 3000,
          days: int = 90) -> Tables:
    """Every table's rows."""
    tables, rows = generate(seed, today, messages, days)
    return {**tables, "messages": list(rows)}


def literal(value: object) -> str:
    if value is None:
        return "NULL"
    if value is NOW:
        return "UTC_TIMESTAMP()"
    if isinstance(value, (int, Decimal)):
        return str(value)
    return "'" + str(value).replace("\\", "\\\\").replace("'", "''") + "'"


def inserts(table: str, rows: Iterable[Row]) -> Iterator[str]:
    rest = iter(rows)
    while batch := list(itertools.islice(rest, 2000)):
        values = ",\n".join(f"({','.join(map(literal, row.values()))})"
                            for row in batch)
        yield f"INSERT INTO {table} ({', '.join(batch[0])}) VALUES\n{values};\n"


def script(tables: Tables, messages: Iterable[Row]) -> Iterator[str]:
    yield "SET NAMES utf8mb4;\nUSE agency;\n"
    # MySQL builds the index at the end far faster than row by row.
    yield "/*!80000 ALTER TABLE messages DROP KEY body_ngram */;\n"
    yield "START TRANSACTION;\n"
    for table, rows in tables.items():
        yield from inserts(table, rows)
    yield from inserts("messages", messages)
    yield ("COMMIT;\n/*!80000 SET SESSION innodb_ft_enable_stopword = OFF */;\n"
           "/*!80000 ALTER TABLE messages ADD FULLTEXT KEY body_ngram (body)"
           " WITH PARSER ngram */;\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--today", type=date.fromisoformat, metavar="YYYY-MM-DD",
        default=datetime.now(timezone(JAPAN)).date(),
        help="history ends the day before (default: today in Japan)")
    parser.add_argument("--messages", type=int, default=3000,
                        help="how many (default: 3000)")
    parser.add_argument("--days", type=int, default=90,
                        help="of history (default: 90)")
    options = parser.parse_args()
    if options.messages < 0:
        parser.error("--messages cannot be negative")
    if not 1 <= options.days <= (options.today - DISCORD_EPOCH.date()).days - 1:
        parser.error(
            "--days must be 1 or more, and history cannot start before 2015")
    for part in script(*generate(options.seed, options.today, options.messages,
                                 options.days)):
        sys.stdout.buffer.write(part.encode())


if __name__ == "__main__":
    main()
