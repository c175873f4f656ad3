# A Qichacha (企查查) export and its arrears notices, known by their headers under any file name.
# Built from published headers, not from real exports.
#
# Left out on purpose: 登记状态, 经营状态, 核准日期 and 参保人数 are true on the day of export and so give away the
# future; 经营范围 and 企业简介 are free text.
include: arrears_notices
sources:
  - table: enterprises
    files: "**/*"
    sheet: "*"
    recognise: [成立日期, 注册资本, 曾用名, 登记状态, 经营状态, 法定代表人, 电话, 联系电话]
    columns:
      enterprise_id: [统一社会信用代码, 统一信用代码, 纳税人识别号]
      other_ids: 纳税人识别号
      name: [企业名称, 公司名称]
      former_names: 曾用名
      founded: 成立日期
      closed: 注销日期
      region: [所属城市, 所属省份, 所属区县]
      registered_capital: {column: 注册资本, type: number}
      industry: {column: [国标行业门类, 所属行业], type: text}
      enterprise_type: {column: [企业(机构)类型, 公司类型, 企业类型], type: text}
    links:
      legal_person: 法定代表人
      phone: [电话, 联系电话, 更多电话, 其他电话, 有效手机号, 可用电话]
      email: [邮箱, 更多邮箱, 其他邮箱]
      address: {column: [注册地址, 企业地址, 地址]}
