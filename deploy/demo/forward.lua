-- Forward each study once it has stopped growing. thyrad knows its own reports, so there is no loop.
function OnStableStudy(studyId)
  local request = {Resources = {studyId}, Synchronous = false}
  RestApiPost("/modalities/thyrad/store", DumpJson(request, true))
end
