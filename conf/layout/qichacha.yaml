# A Qichacha (企查查) export and its arrears notices, known by their headers under any file name.
# Checked against the headers of a real export of 2019; the others are published ones.
#
# Left out on purpose: 登记状态, 经营状态, 核准日期 and 参保人数 are true on the day of export and so give away the
# future; 经营范围 and 企业简介 are free text.
include: arrears_notices
sources:
  - table: enterprises
    files: "**/*"
    sheet: "*"
    recognise: [成立日期, 成立时间, 注册资本, 曾用名, 登记状态, 经营状态, 法定代表人, 电话, 联系电话, 电话号码]
    unused: [经营范围, 注册号, 工商注册号, "核准*", "*期限*", 更新日期, 更新时间, "导出*", "*导入名称", "*简介", "英文*", "*数量", "*条数", "*次数",
             "*来源", "*标签", "传真*", "不可用*", "无效*", "*空号*", "*标记", "同电话*", "同邮箱*", "*归属地", "*年报*日期",
             登记状态, 经营状态, 参保人数, 序号]
    columns:
      enterprise_id:
        column: [统一社会信用代码, 统一信用代码, 社会信用代码, 纳税人识别号]
        remove: &not_found '^((未|没有)(能|成功)?(匹配|找到|查询?到)|查无).*'
      other_ids: 纳税人识别号
      name: {column: [企业名称, 公司名称, 系统匹配企业名称], remove: *not_found}
      former_names: 曾用名
      founded: [成立日期, 成立时间]
      closed: [注销日期, 注销时间]
      region: [所属城市, 城市, 所属省份, 省份, 所属区县, 区县]
      registered_capital: {column: [注册资本, 注册资金], type: number}
      industry: {column: [国标行业门类, 所属行业], type: text}
      enterprise_type: {column: [企业(机构)类型, 公司类型, 企业类型], type: text}
    links:
      legal_person: {column: [法定代表人, 法人代表, 法定代表人(负责人)]}
      phone: [电话, 联系电话, 电话号码, 电话号码(更多号码), 更多电话, 更多号码, 其他电话, 有效手机号, 可用电话, 手机号, 手机号码]
      email: [邮箱, 电子邮箱, 更多邮箱, 其他邮箱]
      address: {column: [注册地址, 企业地址, 地址, 住所]}
    likely:
      events: {header: '欠税|欠缴|税种|(发布|公告|立案|列入|处罚|决定)(日期|时间)|案号'}
      phone: {header: '电话|手机|座机|联系方式|^tel|phone|mobile', cells: '^(\+?86[- ]?)?(1[3-9]\d([- ]?\d{4}){2}|\(?0\d{2,3}[-) ]*\d{7,8})(\D|$)'}
      email: {header: '邮箱|邮件|mail', cells: '\w@\w'}
      legal_person: {header: '法人|法定代表|负责人|经营者|执行事务', cells: '^[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许韩冯邓曹][一-鿿]{1,2}(?<![省市区县业])$'}
      address: {header: '地址|住所|场所|地点', cells: '[路街道巷村镇].*\d+[号室楼]'}
      enterprise_id: {header: '识别号|信用代码|税号', cells: '^9\d{7}[0-9A-Z]{10}$'}
      name: {header: '(企业|公司|单位|主体)名', cells: '^.{4,}有限(责任)?公司$'}
      region: {header: '^(所[属在])?(城市|地区|地市)$'}
      registered_capital: {header: '注册资[本金]'}
      former_names: {header: '曾用|原名|历史名'}
      closed: {header: '(注销|吊销|撤销|注吊销)(日期|时间)'}
      founded: {header: .} # Every export has it. Without it, any unknown column may show a list of debtors.
