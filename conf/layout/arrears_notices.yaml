# Chinese tax offices' arrears notices (欠税公告), known by their headers under any file name.
# Built from the regulation's wording and from published headers. No real notice has been tried.
ignore: [runs/**/*, inspection/*] # what the commands write when they are run in the data's folder
sources:
  - table: notices
    files: "**/*"
    sheet: "*"
    recognise: [欠税余额, 欠税金额, 欠缴税额, 欠缴金额, 欠税税种, 欠缴税种, 当前新发生的欠税金额, 当前新发生欠税金额, 当期新发生的欠税金额]
    unused: [序号, 行号, No, 编号, 公告编号, 年度, 年份, 季度, 期数, 批次, 公告年度, 公告批次, 邮编, 滞纳金, 滞纳金余额, 滞纳金金额,
             "所属*", "税款所属*", "欠税所属*", "*证件*", "*身份证*", "*机关代码", "*机关名称", 行政区划代码, 组织机构代码, "*电话",
             "*联系方式", "更新*", 截止日期, 截至日期, 成立日期]
    columns:
      enterprise_id: [纳税人识别号, 统一社会信用代码, 统一信用代码, 社会信用代码, 社会信用代码(纳税人识别号),
                      统一社会信用代码(纳税人识别号), 纳税人识别号(统一社会信用代码), 纳税人识别号(社会信用代码)]
      name: [纳税人名称, 企业名称, 公司名称, 企业或单位名称, 单位名称, 业户名称]
      kind: {value: tax_arrears}
      date:
        column: [发布日期, 公告日期, 发布时间, 公告时间]
        title: '(?:公告|发布)(?:日期|时间)[:：\s]*(\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?)'
      tax: [欠税税种, 欠缴税种, 税种, 征收项目]
      balance: [欠税余额, 欠税金额, 欠缴税额, 欠缴金额]
      amount: [当期新发生的欠税金额, 当期新发生欠税金额, 当期新发生欠税, 其中:当期新发生的欠税金额, 其中:当期新发生欠税金额,
               当前新发生的欠税金额, 当前新发生欠税金额, 其中:当前新发生的欠税金额, 本期新发生的欠税金额, 本期新发生欠税金额,
               本期新增欠税, 本期新增欠税金额, 当期新增欠税]
    likely:
      amount: {header: '新|[本当].*(欠|[金税]额)', cells: &figures '^[¥￥]?[\d,，]{1,14}([.．]\d+)?\s*万?元?$'}
      balance: {header: '[余金税]额', cells: *figures}
      date: {header: '日期|时间', cells: '^\d{4}[-/.年]\d\d?[-/.月]\d'}
      tax: {header: '税种|税目|[征收]项目', cells: '[税费]$|附加$'}
      enterprise_id: {header: '识别号|信用代码|税号', cells: '^\d{6}[0-9A-Z*]{9,14}$'}
      name: {header: '名称', cells: '公司$'}
