# The words that the reader knows, whatever the layout. Items are parted by white space, and ␣ is a space within one.
# Those of a key in capitals are RE2 patterns, of which any may match. The others are whole cells or words.

# Cells that are empty, in any case.
blanks: |
  - -- --- － – — —— / ／ \ ? ？ . 。 _ * N/A #N/A #VALUE! #REF! #DIV/0! #NAME? #NUM! \N
  无 暂无 空 未知 不详 未公示 未公开 暂无数据 暂无信息 企业选择不公示
# These may be an id or a category, but never a number, a date or a link.
null_words: n.a. NaN NaT <NA> null none nil unknown missing undefined (null) [null] <null> (none) (blank) (空白) (空)
# This is also Namibia, so it stays a link of a kind of the user's own.
not_available: NA

totals: |
  合计 总计 小计 合计： 总计： 小计： 合计: 总计: 小计: total total: subtotal subtotal: 合␣计 grand␣total
NOTE: |
  ^\s*#\s ^\s*(注|备注|说明|声明|数据来源|制表人?|导出时间|金?额?单位|(?i:notes?|source))\s*[:：]
SUBTOTAL: '[合总小共]\s*计 汇总 (?i:\b(sub)?total\b)'
NO_DATE: (?i)^(0[-/.0]*|长期|至今|永久|无固定期限|present|current|open|ongoing)$

CURRENCY: '[$€£¥] r\$ us\$ rmb cny usd eur gbp jpy hkd brl yuan 人民币 元 圆'
foreign_currencies: |
  美元 美金 港元 香港元 港币 欧元 日元 英镑 韩元 新台币 台币 澳元 澳大利亚元 加元 加拿大元 新加坡元 新西兰元 澳门元
  瑞士法郎 法郎 德国马克 马克 瑞典克朗 丹麦克朗 挪威克朗 卢布
# The headers to which a unit in a file's title applies.
MONEY: 金额 余额 资本 资金 欠税 欠缴 (?i:amount|balance|capital)

# Contacts that stand for none.
MASKED: "[*＊●×\uFFFD]"
WITHHELD: |
  (?i:^no(t|\sdata)?\s(available|applicable|provided|given|phone|e-?mail|address)$)
  暂无 未公[示开] 不公[示开] 未提供 未填 不详 未知 ^保密$ ^没有$ ^同上$ ^同.{0,4}地址$ ^不适用$ ^无(法人|地址)$ ^[\pP\pS\s]+$ ^0{3,}$
FILLER_NUMBER: |
  0{3,} 0{7,} 1{7,} 2{7,} 3{7,} 4{7,} 5{7,} 6{7,} 7{7,} 8{7,} 9{7,}
  0?12345678?9?0?1? 9?87654321 [1-9]\d\d0{7} \d{2,3}(0{8}|1{8}|2{8}|3{8}|4{8}|5{8}|6{8}|7{8}|8{8}|9{8}|12345678)
FILLER_EMAIL: |
  ^(无|暂无|none|null|no-?e?mail|n/a)@ ^@ @$
  ^(0+|1|11+|123(4(56?)?)?|x{2,}|wu|no|na|aaa+|test)@(qq|163|126|123|0+|1+|xx+|wu|no|none|aaa+|test)\.(com|cn)$
  ^\d{0,2}(0{8,}|1{8,}|2{8,}|3{8,}|4{8,}|5{8,}|6{8,}|7{8,}|8{8,}|9{8,})@.*\.(com|cn|net)$
VAGUE_ADDRESS: ^\p{Han}*[省市区县旗镇乡]$
# Fillers where people typed, and ids in anonymised data.
short_fillers: 0 00 1 -1 99 999 9999 123 1234 12345 123456

# The words of a Chinese company name that say where it is and what it does, as against who it is.
provinces: |
  北京 天津 上海 重庆 河北 山西 辽宁 吉林 黑龙江 江苏 浙江 安徽 福建 江西 山东 河南 湖北 湖南 广东 海南 四川 贵州 云南
  陕西 甘肃 青海 内蒙古 广西 西藏 宁夏 新疆
cities: |
  石家庄 太原 沈阳 大连 长春 哈尔滨 齐齐哈尔 牡丹江 佳木斯 大庆 南京 苏州 无锡 杭州 宁波 温州 合肥 福州 厦门 南昌 济南
  青岛 郑州 武汉 长沙 广州 深圳 东莞 佛山 海口 成都 贵阳 昆明 西安 兰州 西宁 呼和浩特 南宁 拉萨 银川 乌鲁木齐
trades: |
  科技 技术 科贸 工贸 商贸 经贸 贸易 商务 商业 商行 商店 商场 超市 百货 批发 零售 销售 经销 营销 进出口 供应链 电子 电器
  电气 电力 电缆 电梯 电机 机电 光电 机械 机床 设备 器材 器械 仪器 仪表 五金 模具 配件 制造 制品 制药 制衣 加工 工程 工业
  实业 产业 建筑 建设 建材 建工 装饰 装修 装备 安装 市政 园林 绿化 设计 勘察 测绘 监理 房地产 地产 置业 物业 物流 物资
  货运 客运 快递 仓储 汽车 汽配 汽贸 维修 租赁 服务 服装 服饰 纺织 家具 家居 家电 家政 食品 饮品 饮料 餐饮 酒店 酒业 茶业
  粮油 粮食 米业 乳业 农业 农资 农机 林业 牧业 渔业 木业 纸业 矿业 药业 种业 种植 养殖 饲料 生物 医药 医疗 药房 健康 保健
  化工 化学 塑料 塑胶 橡胶 金属 钢铁 钢材 材料 石材 石油 煤炭 燃气 热力 能源 环保 环境 节能 水利 水泥 玻璃 陶瓷 包装 印刷
  信息 网络 软件 数据 数码 智能 通信 通讯 文化 传媒 传播 广告 影视 娱乐 体育 教育 培训 旅游 旅行社 咨询 管理 投资
  资产 金融 担保 保险 财务 会计 代理 劳务 人力 资源 保安 保洁 检测 开发 发展 控股 集团 国际 合作社 专业 用品 产品
  运输 自动化 中心 企业 合伙 连锁
# Wrong characters that are known to make no other trade.
miswritten: |
  科枝 科计 科伎 枝术 物留 物刘 商茂 茂易 贸异 经茂 工茂 资询 咨洵 咨寻 机戒 机诫 建竹 装饬 装试 餐引 服物 工城 管里 销受
  投咨 租凭 运轮 网洛 传煤 维休 设汁 电揽 钢才 建才
# Legal forms that stand before a name or after it.
legal_forms: sia ou uab ooo ооо
# What is left of a name that has no brand, besides a place or a trade.
no_brands: |
  中国 中华 全国 人民 第一 第二 第三 第四 第五 第六 第七 第八 第九 第十 新能源 新材料 新型 高新 现代 综合 个体 个体户 个体工商户
  农民 水稻 玉米 大豆 蔬菜 果蔬 畜牧 水产 无名称 无字号
