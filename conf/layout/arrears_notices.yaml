# Chinese tax offices' arrears notices (欠税公告), known by their headers under any file name.
# Built from published headers, not from real notices.
ignore: [runs/**/*, inspection/*] # what the commands write when they are run in the data's folder
sources:
  - table: notices
    files: "**/*"
    sheet: "*"
    recognise: [欠税余额, 当前新发生的欠税金额, 当前新发生欠税金额, 欠税税种]
    columns:
      enterprise_id: [纳税人识别号, 统一社会信用代码, 统一信用代码]
      name: [纳税人名称, 企业名称, 公司名称]
      kind: {value: tax_arrears}
      date: [发布日期, 公告日期]
      tax: [欠税税种, 税种]
      balance: 欠税余额
      amount: [当前新发生的欠税金额, 当前新发生欠税金额]
