version: 1
supported_domains: [airline, retail, telecom]
all_scenarios: [english, l2_tools, l2_interaction, l2_domain]

scenarios:
  # Everything is in English.
  english:
    display_name: En Baseline
    lang_components: []
    tool_mix: false
    asset_mode: original

  # The conversation is in English; the agent's tool descriptions are not.
  l2_tools:
    display_name: L2 Tools
    lang_components: [tool_mix]
    tool_mix: true
    asset_mode: original

  # The conversation is in the second language; policy, tools and data stay English.
  l2_interaction:
    display_name: L2 Interaction
    lang_components: [user_system, agent_system, greeting]
    tool_mix: false
    asset_mode: original

  # The conversation, policy, tools, data and tasks are all in the second language.
  l2_domain:
    display_name: L2 Domain
    lang_components: [user_system, agent_system, greeting, tools, policy, db, tasks]
    tool_mix: false
    asset_mode: translated
